package tabular

import (
	"io"
	"strings"
	"testing"
)

func TestCellsStayText(t *testing.T) {
	table := Table{Headings: []string{"=name", "x_1"}, Rows: [][]Cell{
		{{Text: "[a]|\\input{b}\n"}, {Text: "-1e-09", Number: true, Bold: true}},
		{{Text: "@SUM(1)"}, {}},
		{{Text: "\xff"}, {Text: "=1+1", Number: true}},
	}}
	lonely := Table{Headings: []string{"x"}, Rows: [][]Cell{{{}}, {{Text: "1"}}}}
	for _, test := range []struct {
		write func(io.Writer) error
		want  string
	}{
		{table.CSV, "'=name,x_1\n\"[a]|\\input{b}\n\",-1e-09\n'@SUM(1),\n\"\"\"\\xff\"\"\",'=1+1\n"},
		{lonely.CSV, "x\n\"\"\n1\n"},
		{table.Markdown, `| =name | x_1 |
| --- | --: |
| \[a\]\|\\input{b}\\n | **-1e-09** |
| @&#8203;SUM(1) |  |
| \\xff | =1+1 |
`},
		{table.LaTeX, `\begin{tabular}{lr}
\toprule
=name & x\_1 \\
\midrule
{}[a]\textbar{}\textbackslash{}input\{b\}\textbackslash{}n & \textbf{-1e-09} \\
@SUM(1) &  \\
\textbackslash{}xff & =1+1 \\
\bottomrule
\end{tabular}
`},
	} {
		var got strings.Builder
		if err := test.write(&got); err != nil || got.String() != test.want {
			t.Errorf("got %v and\n%s\nwant\n%s", err, &got, test.want)
		}
	}
}
