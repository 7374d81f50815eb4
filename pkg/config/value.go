package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// The types of fields that need more than their Go type says. A plain int is
// a count, for which anything below zero means zero.
type (
	positive int
	size     int // below zero is an error
	percent  int
	signed   int
	path     string
	paths    []string
	words    []string // kept as they are; one text is one word
	headers  map[string]string
	oneOf    struct {
		field   *string
		choices string
	}
)

// set stores a value from TOML, or the text of a variable or flag, in field.
// abs makes a path absolute. No error repeats the value, since a key may have
// been put in the wrong place.
func set(field, value any, abs func(string) string) (err error) {
	switch f := field.(type) {
	case *[]string:
		*f, err = list(value)
	case *paths:
		*f, err = list(value)
		for i, name := range *f {
			(*f)[i] = abs(name)
		}
	case *words:
		*f, err = array(value)
	case *headers:
		*f, err = headerTable(value)
	case *map[string]string:
		*f, err = stringTable(value)
	case *map[string]any:
		*f, err = table(value)
	default:
		text, err := scalar(value)
		if err != nil {
			return err
		}
		return setScalar(field, strings.TrimSpace(text), abs)
	}
	return err
}

func setScalar(field any, text string, abs func(string) string) (err error) {
	switch f := field.(type) {
	case *string:
		*f = text
	case *path:
		*f = path(abs(text))
	default:
		if text != "" {
			err = parse(field, text)
		}
	}
	return err
}

func parse(field any, text string) (err error) {
	switch f := field.(type) {
	case *Approval:
		*f, err = ParseApproval(text)
	case *Switch:
		*f, err = ParseSwitch(text)
	case *bool:
		s, err := ParseSwitch(text)
		if *f = s == On; err != nil || s == Auto {
			return errors.New("must be true or false")
		}
	case oneOf:
		var choices [][]string
		for name := range strings.FieldsSeq(f.choices) {
			choices = append(choices, []string{name})
		}
		i, err := choose(text, choices)
		*f.field = choices[i][0]
		return err
	case *float64:
		if *f, err = strconv.ParseFloat(text, 64); err != nil || math.IsNaN(*f) || math.IsInf(*f, 0) {
			return errors.New("must be a number, such as 0.95")
		}
	default:
		return parseInteger(field, text)
	}
	return err
}

func parseInteger(field any, text string) error {
	number, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 32)
	if err != nil {
		return fmt.Errorf("must be a whole number in plain digits, at most %d", math.MaxInt32)
	}
	n := int(number)
	switch f := field.(type) {
	case *int:
		*f = max(n, 0)
	case *signed:
		*f = signed(n)
	case *percent:
		*f = percent(min(max(n, 0), 100))
	case *size:
		*f, err = size(n), atLeast(0, n)
	case *positive:
		*f, err = positive(n), atLeast(1, n)
	case *time.Duration:
		*f, err = time.Duration(n)*time.Second, atLeast(1, n)
	default:
		panic(fmt.Sprintf("config: a setting of type %T", field))
	}
	return err
}

func atLeast(least, n int) error {
	if n < least {
		return fmt.Errorf("must be %d or more", least)
	}
	return nil
}

func scalar(value any) (string, error) {
	switch v := value.(type) {
	case string, bool, int64:
		return fmt.Sprint(v), nil
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), nil
	}
	return "", errors.New("must be one value, not a list, a table or a date")
}

// list reads a TOML array, or a text with commas between the items.
func list(value any) (items []string, err error) {
	var texts []string
	if text, ok := value.(string); ok {
		texts = strings.Split(text, ",")
	} else if texts, err = array(value); err != nil {
		return nil, err
	}
	for _, text := range texts {
		if text = strings.TrimSpace(text); text != "" {
			items = append(items, text)
		}
	}
	return items, nil
}

// array reads a TOML array, or a text as its only item.
func array(value any) ([]string, error) {
	if text, ok := value.(string); ok {
		return []string{text}, nil
	}
	errNotList := errors.New(`must be a list of texts, such as ["a", "b"]`)
	values, ok := value.([]any)
	if !ok {
		return nil, errNotList
	}
	texts := make([]string, len(values))
	for i, v := range values {
		var err error
		if texts[i], err = scalar(v); err != nil {
			return nil, errNotList
		}
	}
	return texts, nil
}

func table(value any) (map[string]any, error) {
	t, ok := value.(map[string]any)
	if !ok {
		return nil, errors.New(`must be a table, such as { name = "value" }`)
	}
	if _, err := json.Marshal(t); err != nil {
		return nil, errors.New("must hold only what JSON can: no inf or nan")
	}
	return t, nil
}

func headerTable(value any) (map[string]string, error) {
	texts, err := stringTable(value)
	for name, text := range texts {
		if !isName(name, "-.") || strings.ContainsFunc(text, unicode.IsControl) {
			return nil, errors.New("must have names of letters, digits and dashes, and values of one line")
		}
	}
	return texts, err
}

func stringTable(value any) (map[string]string, error) {
	t, err := table(value)
	if err != nil {
		return nil, err
	}
	texts := make(map[string]string, len(t))
	for key, v := range t {
		if texts[key], err = scalar(v); err != nil {
			return nil, fmt.Errorf("must have one text for %s", key)
		}
	}
	return texts, nil
}
