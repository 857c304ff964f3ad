package figure

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// An Output is the directory that figures go to. The empty one discards them.
type Output string

// Check returns an error if one of the names is taken by a file that Save would
// not replace. Call it before the work, so that a refusal changes nothing.
func (o Output) Check(names ...string) error {
	if o == "" {
		return nil
	}
	for _, name := range names {
		if err := signed.Check(filepath.Join(string(o), name)); err != nil {
			return err
		}
	}
	return nil
}

// Save writes the panels as one PNG file, two to a row and lettered if there are
// several. It makes the directory if need be, and replaces only a picture of its own.
func (o Output) Save(name string, panels ...Panel) error {
	if o == "" {
		return nil
	}
	png, err := render(panels)
	if err == nil {
		err = os.MkdirAll(string(o), 0o777)
	}
	if err == nil {
		err = signed.Write(filepath.Join(string(o), name), func(w io.Writer) error {
			_, err := w.Write(sign(png))
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", name, err)
	}
	return nil
}

const (
	dotsPerInch = 200
	titleHeight = 22
)

func render(panels []Panel) ([]byte, error) {
	if len(panels) == 0 {
		return nil, errors.New("there are no panels")
	}
	tiles := draw.Tiles{
		Rows: (len(panels) + 1) / 2, Cols: min(len(panels), 2),
		PadTop: titleHeight + 4, PadY: titleHeight + 10, PadX: 18, PadLeft: 6, PadRight: 12, PadBottom: 6,
	}
	width, height := 7.2*vg.Inch, 2.9*vg.Inch*vg.Length(tiles.Rows)
	if len(panels) == 1 {
		width, height = 5.6*vg.Inch, 3.6*vg.Inch
	}
	plots := make([][]*plot.Plot, tiles.Rows)
	for row := range plots {
		plots[row] = make([]*plot.Plot, tiles.Cols)
	}
	for i, panel := range panels {
		var err error
		if plots[i/2][i%2], err = panel.plot(); err != nil {
			return nil, err
		}
	}

	image := vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(dotsPerInch))
	canvases := plot.Align(plots, tiles, draw.New(image))
	if last := len(panels) - 1; last > 0 && last%2 == 0 { // a panel alone in its row takes all of it
		canvases[last/2][0].Max.X = canvases[0][1].Max.X
	}
	for i, panel := range panels {
		if len(panels) > 1 {
			panel.Title = fmt.Sprintf("(%c) %s", 'a'+i, panel.Title)
		}
		panel.draw(plots[i/2][i%2], canvases[i/2][i%2])
	}
	var png bytes.Buffer
	_, err := vgimg.PngCanvas{Canvas: image}.WriteTo(&png)
	return png.Bytes(), err
}
