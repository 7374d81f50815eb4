package secret

import (
	"slices"
	"strings"
	"testing"
)

func TestIsFile(t *testing.T) {
	for want, names := range map[bool]string{
		true: `.env /p/.env /p/.ENV /p/.env.local /p/api/.env.production /p/prod.env /p/tls/server.key /p/key.pem /p/id_rsa
			/h/.ssh /h/.ssh/config /h/.aws/credentials /h/.config/gh/hosts.yml /h/.netrc /h/.npmrc /h/Library/Keychains/login
			/p/credentials.json /p/config/secrets.yml /p/service-account-1.json /p/terraform.tfstate`,
		false: `/ . /p/main.go /p/.env.example /p/.env.local.sample /p/example.env /p/.env/bin/activate /p/env /p/env.py /p/id_rsa.pub
			/p/secret.go /p/secrets.py /p/secrets.test.ts /p/docs/credentials.md /p/pkg/secret /p/keys.go /p/.sshd /h/.config/ghostty/config
			/p/cert.pem /p/environment.yml`,
	} {
		for name := range strings.FieldsSeq(names) {
			if IsFile(name) != want {
				t.Errorf("IsFile(%q) = %v", name, !want)
			}
		}
	}
}

func TestEveryHomePathIsASecretFile(t *testing.T) {
	for _, p := range HomePaths {
		if !IsFile("/home/me/" + p) {
			t.Errorf("IsFile does not know %s", p)
		}
	}
}

func TestValues(t *testing.T) {
	const line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
	for _, test := range []struct {
		text string
		want []string
	}{
		{"DEBUG=true\nHOST=localhost\nPORT=3000\nNODE_ENV=production\nURL=http://localhost:3000/api\nNAME=\"My Great App\"", nil},
		{"MODEL=Qwen2.5-Coder-32B-Instruct\nMAX_TOKENS=16000\nAUTH_PROVIDER=keycloak\nKEY=./tls/a.key\nTOKEN=${OTHER}\nAPI_KEY=\nKEY2=xxxxxxxx", nil},
		{"api_key = \"$OTHER_KEY\"\nsecretName: shop-tls\nPASSWORD_HASHER=argon2id", nil},
		{"POSTGRES_PASSWORD=postgres\nDB_USER=shopfront\nDB_PASSWORD=shopfront\nSECRET=secret\nAPI_KEY=sk-noop", nil},
		{"export API_KEY=sk-test-12345 # mine\nDB_PASSWORD='two words'\nPW_2 = x\nDB_PASS=hunter2", []string{"sk-test-12345", "two words", "hunter2"}},
		{"WHATEVER=a81bc0d9e7f6a5b4c3d2", []string{"a81bc0d9e7f6a5b4c3d2"}},
		{"DATABASE_URL=postgres://app:s3cr3t-pw@localhost:5432/app", []string{"s3cr3t-pw"}},
		{`{"type": "service", "client_secret": "GOC-abc_def"}`, []string{"GOC-abc_def"}},
		{"db:\n  password: tr0ub4dor\n  host: db.internal", []string{"tr0ub4dor"}},
		{"machine example.org login me password tr0ub4dor", []string{"tr0ub4dor"}},
		{"-----BEGIN PRIVATE KEY-----\n" + line + "\n-----END PRIVATE KEY-----\n", []string{line}},
		{"tok-123-abc\n", []string{"tok-123-abc"}},
		{"", nil},
	} {
		if got := Values(test.text); !slices.Equal(got, test.want) {
			t.Errorf("Values(%q) = %q, want %q", test.text, got, test.want)
		}
	}
}

func TestMasker(t *testing.T) {
	const long = "a81bc0d9e7f6a5b4c3d2e1f0a9b8c7d6e5f4a3b2"
	mask := Masker([]string{"", "hunter2", "hunter2-extra", long})
	for text, want := range map[string]string{
		"nothing here":            "nothing here",
		"a=hunter2 b=hunter2":     "a=@ b=@",
		"hunter2-extra":           "@",
		"key " + long + ".":       "key @.",
		"cut " + long[:22] + "..": "cut @e1..",
	} {
		if got, want := mask(text), strings.ReplaceAll(want, "@", Mask); got != want {
			t.Errorf("mask(%q) = %q, want %q", text, got, want)
		}
	}
}
