package tools

import (
	"context"
	"fmt"
	"math"
	"os"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/spell"
)

// headerRoom is the tokens kept for what a partial view says about itself.
const headerRoom = 30

func readTool(env Env) *chat.Tool {
	return &chat.Tool{
		Name:        "read_file",
		Description: "Read lines or one symbol; big files give an outline",
		Aliases:     []string{"read", "view", "view_file", "cat", "open", "open_file", "file_read", "get_file", "read_text_file"},
		Params: []chat.Param{
			fileParam(),
			{Name: "offset", Type: chat.Integer, Aliases: []string{"start_line", "line_start", "from_line", "start", "line"}},
			{Name: "limit", Type: chat.Integer, Aliases: []string{"lines", "num_lines", "n_lines", "max_lines", "line_count", "count"}},
			{Name: "symbol", Type: chat.String, Aliases: []string{"symbol_name", "function", "definition"}},
			{Name: "end_line", Type: chat.Integer, Hidden: true, Aliases: []string{"line_end", "to_line", "end"}},
			ignoredParam("encoding"),
		},
		Plan: func(ctx context.Context, in chat.Input) (*chat.Plan, error) {
			t, err := newTarget(env.Workspace, in.Args.String("path"))
			if err == nil {
				err = t.misplaced(ctx, in.Budget)
			}
			if err != nil {
				return nil, err
			}
			r := reader{target: t, in: in, pageLines: env.ReadLines}
			p := t.reading(in, r.read)
			if symbol := in.Args.String("symbol"); symbol != "" {
				p.Title += " " + symbol
			}
			return p, nil
		},
	}
}

// A reader answers one call of read_file.
type reader struct {
	target
	in        chat.Input
	pageLines int
	excerpt
}

func (r reader) read(ctx context.Context) (res chat.Result, err error) {
	if info, err := os.Stat(r.path); err == nil && info.IsDir() {
		return listFolder(r.target, "", r.in.Budget)
	}
	offset, symbol := r.in.Args.Int("offset"), strings.TrimSpace(r.in.Args.String("symbol"))
	if r.excerpt, err = r.readExcerpt(ctx, offset); err != nil {
		return res, r.withNearPaths(ctx, err)
	}
	limit, limited := r.in.Args["limit"].(int)
	if end, ok := r.in.Args["end_line"].(int); ok && !limited {
		if limit, limited = end-max(offset, 1)+1, true; end > 0 && limit <= 0 {
			return res, fmt.Errorf("end_line %d is before the first line, %d", end, offset)
		}
	}
	if !limited {
		limit = r.pageLines
	}
	if limit <= 0 {
		limit = math.MaxInt32
	}
	switch {
	case r.text == "" && r.first == 1:
		return chat.Result{Text: "[empty file]", Summary: "empty"}, nil
	case symbol != "":
		res, err = r.symbol(symbol, offset)
	case offset < 0:
		res, err = r.page(max(r.lines+offset+1, 1), limit, r.in.Budget)
	case offset > 0 || limited:
		res, err = r.page(max(offset, 1), limit, r.in.Budget)
	default:
		res, err = r.firstLook(limit)
	}
	return r.unlessSeen(res), err
}

// firstLook gives the whole of a file of ordinary size, and else its outline
// or its first page.
func (r reader) firstLook(limit int) (chat.Result, error) {
	if !r.whole() || r.lines > limit || !chat.Fits(r.text, r.in.Budget) {
		if defs := r.definitions(); worthOutlining(defs) {
			return r.outline(defs, 1), nil
		}
	}
	// Where a full page would still be a small part, a taste serves as well.
	if !chat.Fits(r.text, 8*r.in.Budget) {
		return r.page(1, limit, r.in.Digest)
	}
	return r.page(1, limit, r.in.Budget)
}

// page gives up to limit lines, as many as fit in budget.
func (r reader) page(from, limit, budget int) (chat.Result, error) {
	_, rest := cutLines(r.text, from-r.first)
	if rest == "" {
		return chat.Result{}, fmt.Errorf("offset %d is past the end: %s has %s", from, r.name, spell.Plural(r.first-1+countLines(r.text), "line"))
	}
	wanted, _ := cutLines(rest, limit)
	if r.whole() && len(wanted) == len(r.text) && chat.Fits(wanted, budget) {
		return chat.Result{Text: wanted, Summary: spell.Plural(r.lines, "line"), Views: r.view(1, r.lines)}, nil
	}
	text := chat.Head(wanted, budget-headerRoom)
	if len(text) < len(wanted) || !r.whole() && !r.ends {
		text = text[:strings.LastIndexByte(text, '\n')+1]
	}
	if text == "" {
		return r.longLine(from, wanted, budget), nil
	}
	to := from + countLines(text) - 1
	summary := fmt.Sprintf("lines %d-%d of %s", from, to, r.extent())
	header := summary
	if len(text) < len(rest) || !r.ends {
		header += nextPage(to + 1)
	}
	return chat.Result{Text: "[" + header + "]\n" + text, Summary: summary, Views: r.view(from, to)}, nil
}

// longLine gives the start of text, whose first line does not fit in budget.
func (r reader) longLine(number int, text string, budget int) chat.Result {
	line, _, ended := strings.Cut(text, "\n")
	length := byteSize(int64(len(line)))
	if !ended && !r.ends {
		length = "over " + length
	}
	head := chat.Head(line, budget-2*headerRoom)
	summary := fmt.Sprintf("line %d of %s", number, r.extent())
	header := fmt.Sprintf("%s, cut: it is %s long. Search it, or run: sed -n '%dp' FILE | cut -b %d-%d",
		summary, length, number, len(head)+1, 2*len(head)+1)
	if number < r.lines || !r.whole() {
		header += nextPage(number + 1)
	}
	return chat.Result{Text: "[" + header + "]\n" + head, Summary: summary}
}

func nextPage(line int) string { return fmt.Sprintf("; next: offset=%d", line) }

// view records that a result shows these lines.
func (r reader) view(from, to int) []chat.View {
	if !r.whole() {
		return nil
	}
	return []chat.View{{Path: r.path, Sum: r.sum, From: from, To: to, Lines: r.lines}}
}

// unlessSeen returns res, or one line in its place if the model has all of it.
func (r reader) unlessSeen(res chat.Result) chat.Result {
	views := viewsOf(r.in.History, r.path)
	for _, v := range res.Views {
		if !views.redundant(v) {
			return res
		}
	}
	if len(res.Views) == 0 {
		return res
	}
	for i := range res.Views {
		res.Views[i].Repeat = true
	}
	res.Text = "[" + res.Summary + ": unchanged, see above. Ask again for the text]"
	res.Summary = "unchanged"
	return res
}

// cutLines splits text after its first n lines.
func cutLines(text string, n int) (head, rest string) {
	for rest = text; n > 0 && rest != ""; n-- {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	return text[:len(text)-len(rest)], rest
}

func countLines(text string) int {
	if text == "" {
		return 0
	}
	return strings.Count(text[:len(text)-1], "\n") + 1
}
