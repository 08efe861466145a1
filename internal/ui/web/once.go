package web

import "sync"

// keptKeys is how many of the latest orders are remembered.
const keptKeys = 1024

// doneOnce remembers the orders that have succeeded or are running, by key. The zero value is ready, and is safe for concurrent use.
type doneOnce struct {
	mu     sync.Mutex
	byKey  map[string]func() (report, error)
	oldest []string
}

// once runs do, unless it has succeeded under this key before. It then gives the same report.
func (d *doneOnce) once(key string, do func() (report, error)) (report, error) {
	if key == "" {
		return do()
	}
	return d.find(key, func() (report, error) {
		result, err := do()
		if err != nil { // it may be tried again
			d.mu.Lock()
			defer d.mu.Unlock()
			delete(d.byKey, key)
		}
		return result, err
	})()
}

func (d *doneOnce) find(key string, do func() (report, error)) func() (report, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byKey == nil {
		d.byKey = map[string]func() (report, error){}
	}
	if d.byKey[key] == nil {
		d.byKey[key] = sync.OnceValues(do)
		d.oldest = append(d.oldest, key)
	}
	found := d.byKey[key]
	if len(d.oldest) > keptKeys {
		delete(d.byKey, d.oldest[0])
		d.oldest = d.oldest[1:]
	}
	return found
}
