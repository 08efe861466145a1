// Package provider turns settings into a kerf.Model.
package provider

import (
	"context"
	"errors"

	"github.com/kerf/kerf"
)

// Open returns the model that c describes.
func Open(context.Context, Config) (kerf.Model, Info, error) {
	return nil, Info{}, errors.New("no protocol is built in yet")
}
