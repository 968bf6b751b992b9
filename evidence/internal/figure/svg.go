package figure

import (
	"bytes"
	"encoding/base64"
	"fmt"

	"codeberg.org/go-pdf/fpdf"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// SVG returns the figure with its text as text and its font embedded. The mark is as for PDF.
func (f *Figure) SVG(mark string) ([]byte, error) {
	c := f.layOut()
	canvas := &svgCanvas{Canvas: vgsvg.New(c.pageSize())}
	c.paint(canvas)
	var out bytes.Buffer
	if _, err := canvas.WriteTo(&out); err != nil {
		return nil, err
	}
	const end = "</svg>\n"
	out.Truncate(out.Len() - len(end))
	subset := base64.StdEncoding.EncodeToString(fpdf.UTF8CutFont(fontFile(), canvas.text))
	fmt.Fprintf(&out, "<style>@font-face{font-family:\"Liberation Sans\";src:url(data:font/ttf;base64,%s)}</style>\n<!-- %s -->\n%s", subset, mark, end)
	return out.Bytes(), nil
}

// svgCanvas notes the characters in use, since the whole font is half a megabyte.
type svgCanvas struct {
	*vgsvg.Canvas
	text string
}

func (c *svgCanvas) FillString(f font.Face, at vg.Point, text string) {
	c.text += text
	c.Canvas.FillString(f, at, text)
}
