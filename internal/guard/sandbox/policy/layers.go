package policy

// HasLayers reports whether commands write their tools' folders in the home through Config.Layers.
func (pl *Planner) HasLayers() bool {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	return pl.hasLayers()
}

func (pl *Planner) hasLayers() bool {
	return pl.View.Layers && pl.config.Layers != nil && !pl.layersFail
}

// DropLayers makes later policies do without Config.Layers.
func (pl *Planner) DropLayers() {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	pl.layersFail = true
	pl.fixed = nil
}

// layHome has p show the home with its layers, unless commands may write the real one. It keeps out of them what is protected.
func (pl *Planner) layHome(p *Policy) error {
	home, err := Resolve(pl.config.Home)
	isReadOnly := err == nil && p.At(home) == Read && pl.fixed.At(home) != Write
	if !isReadOnly || !pl.hasLayers() {
		return nil
	}
	p.Home = home
	protected := startupFiles(home)
	for _, repo := range pl.repos { // of which the workspace may be only a part
		protected = append(protected, repo.top)
	}
	for _, path := range protected {
		target, err := Resolve(path)
		_, ruled := p.Rules[target]
		if err != nil || ruled {
			continue
		}
		if pl.config.Layers.Covers(target) && p.At(target) == Read && isDir(target) {
			p.Rules[target] = Read
		}
	}
	for _, path := range pl.grants.Locked { // a hook in the sandbox would run the layer's version of its script
		if pl.config.Layers.Covers(path) && p.At(path) == Read && exists(path) {
			p.Rules[path] = Read
		}
	}
	notes, err := pl.config.Layers.Unshadow(pl.setAside)
	for _, note := range notes {
		pl.config.Notify(sentence(note))
	}
	return err
}

// layerNews returns the notes for the model on what a command under p has written in the home.
func (pl *Planner) layerNews(p *Policy) []string {
	if p.Home == "" {
		return nil
	}
	notes, _ := pl.config.Layers.Unshadow(pl.setAside) // the next plan reports a failure
	for _, note := range notes {
		pl.config.Notify(sentence(note))
	}
	if news := pl.config.Layers.News(p.caches); news != "" {
		notes = append(notes, news)
	}
	return notes
}
