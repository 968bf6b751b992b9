package claims

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/custody/custody/evidence/internal/escape"
	"github.com/custody/custody/evidence/internal/figure"
	"github.com/custody/custody/ledger"
)

// assetMark stands in every table and drawing, and tells it from someone's own file of that name.
const assetMark = "Written by custody claims"

// Assets prepares NAME.tex and NAME.csv for each table, and NAME.pdf, NAME.svg and NAME.csv for
// each figure. One that is unsupported becomes a file that says so, never one that keeps old numbers.
func (l *Ledger) Assets(dir string) (all []*Output, err error) {
	for _, x := range l.Exhibits() {
		outputs, err := l.assetsOf(x, filepath.Join(dir, x.Name))
		if err != nil {
			return nil, err
		}
		all = append(all, outputs...)
	}
	return all, nil
}

func (l *Ledger) assetsOf(x *Exhibit, stem string) ([]*Output, error) {
	files, err := x.files()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", x.Title(), err)
	}
	// A CSV file has no place for a mark, so it is known by the files beside it.
	var outputs []*Output
	var besideOwn bool
	for _, file := range append(files, asset{extension: ".csv", content: x.csv}) {
		path := stem + file.extension
		saved, err := l.readOutput(path)
		missing := errors.Is(err, fs.ErrNotExist)
		if err != nil && !missing {
			return nil, err
		}
		output := newOutput(path, saved, file.content)
		output.Stale = output.Stale || missing
		own := bytes.Contains(saved, []byte(assetMark)) || (file.extension == ".csv" && besideOwn)
		besideOwn = besideOwn || own
		if output.Stale && !own && len(saved) > 0 {
			output.Refusal = fmt.Errorf("%s exists and is not from `custody claims`, so --assets would replace someone's work; remove it or rename the %s", path, x.Title())
		}
		// Another release may draw the same data with other bytes.
		if file.mark != "" && bytes.Contains(saved, []byte(file.mark)) {
			output.Stale, output.Redrawn = false, !bytes.Equal(saved, file.content)
		}
		outputs = append(outputs, output)
	}
	return outputs, nil
}

type asset struct {
	extension string
	content   []byte
	// mark, in a drawing, names all that it shows.
	mark string
}

func (x *Exhibit) files() ([]asset, error) {
	if x.Kind == kindTable {
		text, err := x.latex()
		return []asset{{extension: ".tex", content: text}}, err
	}
	drawing := x.figure
	if x.Problem != "" {
		drawing = figure.Notice(x.failure())
	}
	mark := fmt.Sprintf("%s from %s", assetMark, ledger.Sum(append(drawing.Description(), x.Data...)))
	pdf, pdfErr := drawing.PDF(mark)
	svg, svgErr := drawing.SVG(mark)
	return []asset{{".pdf", pdf, mark}, {".svg", svg, mark}}, errors.Join(pdfErr, svgErr)
}

func (x *Exhibit) latex() ([]byte, error) {
	out := bytes.NewBufferString("% " + assetMark + ": edit the claims file, not this one. It needs \\usepackage{booktabs}.\n")
	if x.Problem != "" {
		fmt.Fprintf(out, "\\PackageError{custody}{The table \"\\detokenize{%s}\" is unsupported}{Run \"custody claims\" to see why.}\n", x.Name)
		return out.Bytes(), nil
	}
	err := x.table.LaTeX(out)
	for _, note := range x.Notes {
		fmt.Fprintf(out, "\\par\\smallskip{\\footnotesize %s\\par}\n", escape.LaTeX(note))
	}
	return out.Bytes(), err
}
