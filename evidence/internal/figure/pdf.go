package figure

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"math"
	"time"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"codeberg.org/go-pdf/fpdf"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// PDF returns the figure as one page with its font embedded. The mark, which is
// letters, digits, colons and spaces, stands in the file as it is.
func (f *Figure) PDF(mark string) ([]byte, error) {
	c := f.layOut()
	width, height := c.pageSize()
	doc := fpdf.NewCustom(&fpdf.InitType{UnitStr: fpdf.UnitPoint, Size: fpdf.SizeType{Wd: width.Points(), Ht: height.Points()}})
	doc.SetCatalogSort(true)
	doc.SetCreationDate(time.Unix(0, 0).UTC())
	doc.SetModificationDate(time.Unix(0, 0).UTC())
	doc.SetKeywords(mark, false)
	// Each figure holds another subset of the font, and tools that merge PDFs take fonts of one name for the same.
	family := fmt.Sprintf("LiberationSans%08x", crc32.ChecksumIEEE([]byte(mark)))
	doc.AddUTF8FontFromBytes(family, "", fontFile())
	doc.SetFont(family, "", labelSize)
	doc.AddPage()
	doc.SetLineJoinStyle("round")
	c.paint(&pdfCanvas{doc, height})
	var out bytes.Buffer
	err := doc.Output(&out)
	return out.Bytes(), err
}

// fontFile is a copy, since fpdf writes to the font of which it takes a subset.
func fontFile() []byte { return bytes.Clone(liberationsansregular.TTF) }

// pdfCanvas stands in for vgpdf, which garbles all text outside ASCII, dates its
// files, and embeds the whole font by way of temporary files.
type pdfCanvas struct {
	doc    *fpdf.Fpdf
	height vg.Length
}

// place converts to fpdf's coordinates, which run down from the top.
func (c *pdfCanvas) place(p vg.Point) (x, y float64) { return p.X.Points(), (c.height - p.Y).Points() }

func (c *pdfCanvas) SetLineWidth(width vg.Length) { c.doc.SetLineWidth(width.Points()) }

func (c *pdfCanvas) SetLineDash(pattern []vg.Length, offset vg.Length) {
	dashes := make([]float64, len(pattern))
	for i, dash := range pattern {
		dashes[i] = dash.Points()
	}
	c.doc.SetDashPattern(dashes, offset.Points())
}

func (c *pdfCanvas) SetColor(ink color.Color) {
	rgb := color.RGBAModel.Convert(ink).(color.RGBA)
	r, g, b := int(rgb.R), int(rgb.G), int(rgb.B)
	c.doc.SetDrawColor(r, g, b)
	c.doc.SetFillColor(r, g, b)
	c.doc.SetTextColor(r, g, b)
}

func (c *pdfCanvas) Push() { c.doc.TransformBegin() }
func (c *pdfCanvas) Pop()  { c.doc.TransformEnd() }

func (c *pdfCanvas) Rotate(radians float64) {
	sin, cos := math.Sincos(radians)
	c.doc.Transform(fpdf.TransformMatrix{A: cos, B: sin, C: -sin, D: cos})
}

func (c *pdfCanvas) Translate(by vg.Point) {
	c.doc.Transform(fpdf.TransformMatrix{A: 1, D: 1, E: by.X.Points(), F: by.Y.Points()})
}

func (c *pdfCanvas) Scale(x, y float64) { c.doc.Transform(fpdf.TransformMatrix{A: x, D: y}) }

func (c *pdfCanvas) Stroke(path vg.Path) { c.draw(path, "D") }
func (c *pdfCanvas) Fill(path vg.Path)   { c.draw(path, "F") }

func (c *pdfCanvas) draw(path vg.Path, style string) {
	for _, step := range path {
		switch step.Type {
		case vg.MoveComp:
			c.doc.MoveTo(c.place(step.Pos))
		case vg.LineComp:
			c.doc.LineTo(c.place(step.Pos))
		case vg.CloseComp:
			c.doc.ClosePath()
		default:
			c.doc.SetErrorf("a figure is made of straight lines")
		}
	}
	c.doc.DrawPath(style)
}

func (c *pdfCanvas) FillString(f font.Face, at vg.Point, text string) {
	c.doc.SetFontSize(f.Font.Size.Points())
	x, y := c.place(at)
	c.doc.Text(x, y, text)
}

func (c *pdfCanvas) DrawImage(vg.Rectangle, image.Image) { c.doc.SetErrorf("a figure holds no image") }
