package tui

import (
	"context"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/picture"
)

// An arriving image is being read beside a turn. Lines that are sent meanwhile wait, since it may go with them.
type arriving struct {
	cancel context.CancelFunc
	behind []string
}

func (a *app) image(written string) error {
	path, err := a.locate(written)
	if err == nil {
		a.attach(func(context.Context) (kerf.Image, error) { return picture.Load(path) })
	}
	return err
}

func (a *app) pasteImage(string) error {
	env := a.options.Env
	a.attach(func(ctx context.Context) (kerf.Image, error) { return picture.Clipboard(ctx, env) })
	return nil
}

func (a *app) attach(load func(context.Context) (kerf.Image, error)) {
	var image kerf.Image
	read := func(ctx context.Context) (err error) { image, err = load(ctx); return err }
	add := func() {
		a.images = append(a.images, image)
		a.Notice(display.Count(len(a.images), "image") + " will go with your next message.")
	}
	if a.work == nil {
		a.try("Reading the image", read, add)
		return
	}
	ctx, cancel := context.WithCancel(a.ctx)
	this := &arriving{cancel: cancel}
	a.arriving = this
	a.mail.Spawn(func() {
		defer cancel()
		err := read(ctx)
		a.mail.Post(func() {
			if a.arriving != this {
				return
			}
			if a.arriving = nil; err != nil {
				a.report(err)
				a.giveBack(this.behind)
				return
			}
			add()
			for _, line := range this.behind {
				a.submit(line)
			}
		})
	})
}

// dropArriving gives up on an image, and reports whether one was being read.
func (a *app) dropArriving() bool {
	this := a.arriving
	if this != nil {
		a.arriving = nil
		this.cancel()
		a.Notice("No image is attached.")
		a.giveBack(this.behind)
	}
	return this != nil
}

func (a *app) giveBack(lines []string) {
	if len(lines) > 0 {
		a.face.takeBack(strings.Join(lines, "\n"))
	}
}
