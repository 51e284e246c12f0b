package manual

import (
	"cmp"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the tables of keys, fields and variables")

var (
	declarationMark = regexp.MustCompile(`<!-- generated: (([\w/]+)\.(\w+)) -->`)
	fieldComment    = regexp.MustCompile(`^(\w+(?:(?:,| and) [A-Z]\w*)*) (?:is |are |holds |lists |names )?(.*?)\.(?: See docs/(\S+)\.)?$`)
	exportedName    = regexp.MustCompile(`[A-Z]\w*`)
)

// A table that is marked FOLDER.NAME is made from the comments in that declaration: a struct, or a list of words.
func TestTheTablesOfKeysAreCurrent(t *testing.T) {
	found := 0
	for _, path := range must(filepath.Glob(top + "docs/*.md")) {
		page := string(must(os.ReadFile(path)))
		tables := map[string][]string{}
		for _, mark := range declarationMark.FindAllStringSubmatch(page, -1) {
			found++
			switch declared := readSource(mark[2]); {
			case declared.structs[mark[3]] != nil:
				tables[mark[1]] = keyRows(t, declared.fieldsOf(mark[3]), page)
			case declared.lists[mark[3]] != nil:
				tables[mark[1]] = declared.lists[mark[3]]
			default:
				t.Fatalf("%s: %s is no struct and no list of commented words", path, mark[1])
			}
		}
		KeepTables(t, path, *update, tables)
	}
	if found == 0 {
		t.Error("no page has a table of keys")
	}
}

// source is what a package declares. Of a list of words it holds the rows.
type source struct {
	structs map[string]*ast.StructType
	lists   map[string][]string
}

func readSource(folder string) source {
	s := source{map[string]*ast.StructType{}, map[string][]string{}}
	for _, path := range must(filepath.Glob(top + folder + "/*.go")) {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		positions := token.NewFileSet()
		file := must(parser.ParseFile(positions, path, nil, parser.ParseComments))
		beside := map[int]string{}
		for _, comment := range file.Comments {
			beside[positions.Position(comment.Pos()).Line] = strings.TrimSpace(comment.Text())
		}
		for node := range ast.Preorder(file) {
			switch spec := node.(type) {
			case *ast.TypeSpec:
				s.structs[spec.Name.Name], _ = spec.Type.(*ast.StructType)
			case *ast.ValueSpec:
				for inner := range ast.Preorder(spec) {
					if word, ok := inner.(*ast.BasicLit); ok {
						row := fmt.Sprintf("| `%s` | %s |", strings.Trim(word.Value, `"`), beside[positions.Position(word.Pos()).Line])
						s.lists[spec.Names[0].Name] = append(s.lists[spec.Names[0].Name], row)
					}
				}
			}
		}
	}
	return s
}

// field is one that a file has as a key. Its comment is the first paragraph; any further ones are for Go's readers.
type field struct{ name, key, comment string }

func (s source) fieldsOf(typeName string) (fields []field) {
	for _, f := range s.structs[typeName].Fields.List {
		if embedded, ok := f.Type.(*ast.Ident); ok && f.Names == nil {
			fields = append(fields, s.fieldsOf(embedded.Name)...)
		} else if f.Tag != nil {
			tag := reflect.StructTag(strings.Trim(f.Tag.Value, "`"))
			key, _, _ := strings.Cut(cmp.Or(tag.Get("yaml"), tag.Get("json")), ",")
			paragraph, _, _ := strings.Cut(f.Doc.Text(), "\n\n")
			if key != "-" {
				fields = append(fields, field{f.Names[0].Name, key, strings.Join(strings.Fields(paragraph), " ")})
			}
		}
	}
	return fields
}

// keyRows makes a row of each comment. One such as "A and B are x. See docs/manifest.md." gives the keys of
// A and B, as a link, and "x". A key that gets no row must be named in the page's text.
func keyRows(t *testing.T, fields []field, page string) (rows []string) {
	t.Helper()
	unexplained := slices.Clone(fields)
	for _, f := range fields {
		if f.comment == "" {
			continue
		}
		parts := fieldComment.FindStringSubmatch(f.comment)
		if parts == nil {
			t.Fatalf("the comment of %s is no sentence about it: %s", f.name, f.comment)
		}
		var keys []string
		for _, name := range exportedName.FindAllString(parts[1], -1) {
			i := slices.IndexFunc(unexplained, func(f field) bool { return f.name == name })
			if i < 0 {
				t.Fatalf("the comment of %s begins with %s, which is no field or is explained already", f.name, name)
			}
			keys = append(keys, "`"+unexplained[i].key+"`")
			unexplained = slices.Delete(unexplained, i, i+1)
		}
		cell := strings.Join(keys, ", ")
		if parts[3] != "" {
			cell = fmt.Sprintf("[%s](%s)", cell, parts[3])
		}
		rows = append(rows, fmt.Sprintf("| %s | %s |", cell, parts[2]))
	}
	for _, f := range unexplained {
		if !strings.Contains(page, "`"+f.key+"`") {
			t.Errorf("the field %s has no comment, and the page does not name `%s`", f.name, f.key)
		}
	}
	return rows
}
