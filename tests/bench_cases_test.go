//go:build bench

package tests

// heldOutTasks measure the tools on code and tasks that have not shaped them.
// One that leads to a change in a tool moves to practiceTasks.
var heldOutTasks = []benchTask{{
	code: "go-toml", name: "fix a failing test",
	setup:  `perl -pi -e 's/%04d-%02d-%02d/%04d-%d-%02d/' localtime.go`,
	prompt: "go test fails. Fix the code.",
	script: func(a *actor) {
		a.run("go test")
		a.need("TestLocalDate_String")
		a.lookUp(lookup{`LocalDate\) String`, 0, "localtime.go", "String", "%04d-%d-%02d"})
		a.edit("localtime.go", "%04d-%d-%02d", "%04d-%02d-%02d")
		a.run("go test")
		a.need("PASS")
	},
	check: "go test",
}, {
	code: "express", name: "find a definition",
	prompt: "What does the function mergeParams return if parent is no object?",
	script: func(a *actor) {
		a.lookUp(lookup{"function mergeParams", 0, "lib/router/index.js", "mergeParams", "typeof parent"})
	},
}, {
	code: "go-toml", name: "follow a caller",
	prompt: "What error does the caller of daysIn give for a day that is too large?",
	script: func(a *actor) {
		a.lookUp(lookup{`daysIn\(`, 5, "decode.go", "parseLocalDate", `b[8:10], "impossible date"`})
	},
}, {
	code: "go-toml", name: "list the uses of a name",
	prompt: "On which lines is the field indentTables used?",
	script: func(a *actor) {
		a.search(`\.indentTables`, "")
		a.need("marshaler.go", "105", "872", "916")
	},
}, {
	code: "go-toml", name: "list a type's methods",
	prompt: "Which methods does the type Encoder have?",
	script: func(a *actor) {
		a.search(`^func \(\w+ \*?Encoder\)`, "")
		a.need("SetTablesInline", "EnableMarshalerInterface", "Encode(")
	},
}, {
	code: "more-itertools", name: "fix a failing test",
	setup:  `perl -pi -e 's/tuple\(iterable\), n\)/tuple(iterable), n + 1)/' recipes.py`,
	prompt: "python3 -m doctest recipes.py fails. Fix the code.",
	script: func(a *actor) {
		a.run("python3 -m doctest recipes.py")
		a.need("ncycles")
		a.lookUp(lookup{"def ncycles", 0, "recipes.py", "ncycles", "tuple(iterable), n + 1)"})
		a.edit("recipes.py", "tuple(iterable), n + 1)", "tuple(iterable), n)")
		a.run("python3 -m doctest recipes.py")
	},
	check: "python3 -m doctest recipes.py",
}, {
	code: "more-itertools", name: "rename across files",
	prompt: "Rename _zip_equal to _zip_same everywhere.",
	script: func(a *actor) {
		a.search(`\b_zip_equal\b`, "")
		a.need("more.py", "recipes.py")
		a.run(`perl -pi -e 's/\b_zip_equal\b/_zip_same/g' more.py recipes.py`)
	},
	check: "grep -q 'def _zip_same' recipes.py && ! grep -w _zip_equal *.py",
}, {
	code: "express", name: "change a default",
	prompt: "Make the function redirect in lib/response.js use the status 303 by default.",
	script: func(a *actor) {
		a.lookUp(lookup{"function redirect", 0, "lib/response.js", "redirect", "var status = 302"})
		a.edit("lib/response.js", "var status = 302", "var status = 303")
	},
	check: "grep -q 'var status = 303' lib/response.js",
}, {
	code: "express", name: "follow a caller",
	prompt: "For which setting is compileETag called?",
	script: func(a *actor) {
		a.lookUp(lookup{`compileETag\(`, 5, "lib/application.js", "app.set", "case 'etag'"})
	},
}, {
	code: "express", name: "explain a small file",
	prompt: "How does lib/router/layer.js match a path?",
	script: func(a *actor) {
		a.read("lib/router/layer.js")
		a.need("this.regexp.exec(path)")
	},
}}

// practiceTasks have been looked at while the tools were shaped.
var practiceTasks = []benchTask{{
	code: "pflag", name: "fix a failing test",
	setup:  `perl -pi -e 's/\*i \+ 1/*i + 2/' count.go`,
	prompt: "go test fails. Fix the code.",
	script: func(a *actor) {
		a.run("go test")
		a.need("count_test.go")
		a.read("count.go")
		a.edit("count.go", "*i + 2", "*i + 1")
		a.run("go test")
		a.need("PASS")
	},
	check: "go test",
}, {
	code: "click", name: "follow a caller",
	prompt: "Who calls make_default_short_help, and what does that caller prefer to it?",
	script: func(a *actor) {
		a.lookUp(lookup{`make_default_short_help\(`, 15, "core.py", "get_short_help_str", "inspect.cleandoc(self.short_help)"})
	},
}, {
	code: "pflag", name: "find a definition",
	prompt: "What does the function stripUnknownFlagValue return when a value follows the flag?",
	script: func(a *actor) {
		a.lookUp(lookup{"func stripUnknownFlagValue", 0, "flag.go", "stripUnknownFlagValue", "return args[1:]"})
	},
}, {
	code: "pflag", name: "list the uses of a name",
	prompt: "Which files use NoOptDefVal?",
	script: func(a *actor) {
		a.search("NoOptDefVal", "-l")
		a.need("flag.go", "bool.go", "count.go", "golangflag.go", "README.md")
	},
}, {
	code: "click", name: "change a class",
	prompt: `Make the class BoolParamType take "enabled" as true.`,
	script: func(a *actor) {
		a.lookUp(lookup{"class BoolParamType", 0, "types.py", "BoolParamType", `"y", "on"}`})
		a.edit("types.py", `"y", "on"}`, `"y", "on", "enabled"}`)
	},
	check: `grep -q '"on", "enabled"}' types.py`,
}, {
	code: "click", name: "rename across files",
	prompt: "Rename split_opt to split_option everywhere.",
	script: func(a *actor) {
		a.search(`\bsplit_opt\b`, "")
		a.need("core.py", "formatting.py", "parser.py")
		a.run(`perl -pi -e 's/\bsplit_opt\b/split_option/g' core.py formatting.py parser.py`)
	},
	check: "grep -q 'def split_option' parser.py && ! grep -w split_opt *.py",
}, {
	code: "commander", name: "explain a long method",
	prompt: "What does the method parseOptions in lib/command.js return?",
	script: func(a *actor) {
		a.lookUp(lookup{`parseOptions\(.*\{`, 0, "lib/command.js", "parseOptions", "return { operands, unknown }"})
	},
}, {
	code: "commander", name: "reword an error",
	prompt: `Change the error "required option ... not specified" to end in "is missing".`,
	script: func(a *actor) {
		const old = "' not specified`"
		a.search("required option .* not specified", "")
		if a.agent.name == "crush" { // which edits only what it has viewed
			a.need("1933")
			a.read("lib/command.js", "offset", 1932, "limit", 1)
		}
		a.edit("lib/command.js", old, "' is missing`")
	},
	check: `grep -q "required option .* is missing" lib/command.js`,
}, {
	code: "commander", name: "explain a small file",
	prompt: "How does lib/suggestSimilar.js choose its suggestions?",
	script: func(a *actor) {
		a.read("lib/suggestSimilar.js")
		a.need("maxDistance = 3", "similarity > minSimilarity")
	},
}, {
	code: "more-itertools", name: "find a definition",
	prompt: "What does the function chunked do if strict is set and n is None?",
	script: func(a *actor) {
		a.lookUp(lookup{`def chunked\(`, 0, "more.py", "chunked", "n must not be None"})
	},
}}
