package policy

import (
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/wordlist"
)

// splitsConfig has git read a config.worktree beside each config.
const splitsConfig = "extensions.worktreeconfig"

// harmlessSetting reports whether a key may take these values, or be removed if there are none.
// It lists what is known to be safe, because git and its helpers keep gaining settings that name programs.
func harmlessSetting(key string, values []string) bool {
	section := key[:strings.Index(key, ".")+1]
	name := key[strings.LastIndex(key, ".")+1:]
	switch {
	case len(values) == 0 && wordlist.Among(section, "branch. remote. submodule."):
		return true
	case wordlist.Among(section+name, "remote.url remote.pushurl remote.pushdefault branch.remote branch.pushremote submodule.url"):
		return !slices.ContainsFunc(values, namesHelper)
	case wordlist.Among(key, "commit.gpgsign tag.gpgsign"): // to stop signing is the user's choice
		return slices.Equal(values, []string{"true"})
	case section == "branch.":
		return name != "mergeoptions"
	}
	return wordlist.Among(section, "advice. author. color. column. committer. rerere. status. rebase. log. user.") || wordlist.Among(section+name, `
		remote.fetch remote.push remote.tagopt remote.prune remote.prunetags remote.gh-resolved submodule.active submodule.branch
		core.autocrlf core.eol core.safecrlf core.filemode core.ignorecase core.quotepath core.whitespace core.abbrev core.longpaths
		pull.rebase pull.ff push.default push.autosetupremote push.followtags fetch.prune fetch.prunetags merge.ff merge.conflictstyle merge.autostash
		diff.algorithm diff.renames diff.renamelimit diff.colormoved commit.verbose tag.sort
		init.defaultbranch checkout.defaultremote gc.auto lfs.repositoryformatversion
		core.sparsecheckout core.sparsecheckoutcone index.sparse core.repositoryformatversion `+splitsConfig)
}

// namesHelper reports whether git would start a program that the URL chooses, or take it for an option.
func namesHelper(url string) bool {
	if strings.HasPrefix(url, "-") {
		return true
	}
	if helper, _, ok := strings.Cut(url, "::"); ok && !strings.ContainsAny(helper, "/[") {
		return true
	}
	scheme, _, hasScheme := strings.Cut(url, "://")
	return hasScheme && !slices.Contains([]string{"http", "https", "ssh", "git", "file"}, scheme)
}
