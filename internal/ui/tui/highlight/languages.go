package highlight

import "github.com/kerf/kerf/internal/ui/tui/ink"

type language struct {
	spans    []span // the longest opening first
	keywords string // each between spaces
	anyCase  bool   // of keywords
	keys     bool   // a name before : or = is a key
	tags     bool   // a name after < is a tag
	diff     bool
}

// A span is a comment or a string. With no close, it runs to the end of the line.
type span struct {
	open, close                   string
	style                         ink.Style
	escapes, multiline, character bool
}

func comment(open, end string) span {
	return span{open: open, close: end, style: commentStyle, multiline: end != ""}
}

func quoted(mark string) span {
	return span{open: mark, close: mark, style: stringStyle, escapes: true, multiline: len(mark) > 1}
}

func languageOf(name string) language {
	var (
		slashes, stars, hash = comment("//", ""), comment("/*", "*/"), comment("#", "")
		double, single       = quoted(`"`), quoted("'")
		character            = span{open: "'", close: "'", style: stringStyle, escapes: true, character: true}
		raw                  = span{open: "`", close: "`", style: stringStyle, multiline: true}
	)
	const (
		flow    = " break case continue else false for if return switch true while "
		objects = flow + "abstract async await catch class const default do enum extends final finally implements import " +
			"interface new null private protected public static super this throw try var void yield "
	)
	of := func(keywords string, spans ...span) language { return language{keywords: keywords, spans: spans} }
	switch name {
	case "go", "golang":
		return of(flow+"chan const default defer fallthrough func go goto import interface iota map nil package range select "+
			"struct type var ", slashes, stars, double, character, raw)
	case "python", "py", "python3", "pyi", "starlark":
		return of(" False None True and as assert async await break case class continue def del elif else except finally for from "+
			"global if import in is lambda match nonlocal not or pass raise return try while with yield ",
			hash, quoted(`"""`), quoted("'''"), double, single)
	case "javascript", "js", "jsx", "mjs", "cjs", "typescript", "ts", "tsx":
		return of(objects+"as delete export from function in instanceof let of readonly type typeof undefined ", slashes, stars, double, single, raw)
	case "rust", "rs":
		return of(flow+"Self as async await const crate dyn enum extern fn impl in let loop match mod move mut pub ref self static "+
			"struct super trait type unsafe use where ", slashes, stars, double, character)
	case "c", "h", "cpp", "c++", "cc", "hpp", "objc", "cuda":
		return of(objects+"NULL auto bool char constexpr define delete double endif extern float goto ifdef ifndef include inline int long "+
			"namespace nullptr short sizeof struct template typedef typename union unsigned using virtual ", slashes, stars, double, character)
	case "java", "kotlin", "kt", "scala", "csharp", "cs", "c#", "swift", "dart", "groovy", "zig", "proto":
		return of(objects+"bool boolean def double float fn fun func guard in int is let long namespace nil object override package pub "+
			"record struct throws using val when ", slashes, stars, quoted(`"""`), double, character)
	case "php":
		return of(objects+"as echo elseif fn foreach function match namespace use ", slashes, stars, hash, double, single)
	case "ruby", "rb", "elixir", "ex", "perl", "pl", "r", "julia":
		return of(flow+"and begin class def defmodule defp do elsif end ensure function module my nil not or require rescue self sub then "+
			"unless until use when yield ", hash, double, single)
	case "sh", "bash", "zsh", "shell", "console", "fish", "powershell", "ps1", "make", "makefile":
		single.escapes = false
		return of(" case do done elif else esac exit export fi for function if in local return then until while ", hash, double, single)
	case "dockerfile", "docker":
		return of(" ADD ARG AS CMD COPY ENTRYPOINT ENV EXPOSE FROM LABEL RUN USER VOLUME WORKDIR ", hash, double, single)
	case "lua":
		return of(flow+"and do elseif end function in local nil not or repeat then until ", comment("--[[", "]]"), comment("--", ""), double, single)
	case "haskell", "hs", "elm":
		return of(" case class data deriving do else if import in instance let module newtype of then type where ",
			comment("{-", "-}"), comment("--", ""), double, character)
	case "sql", "postgresql", "mysql", "sqlite":
		return language{anyCase: true, spans: []span{comment("--", ""), stars, single}, keywords: " alter and as by case create delete desc " +
			"distinct drop else end from group having in index inner insert into is join key left limit not null on or order primary " +
			"references select set table then union update values when where with "}
	case "json", "jsonc", "jsonl", "json5":
		return language{keys: true, spans: []span{slashes, stars, double}, keywords: " false null true "}
	case "yaml", "yml", "toml", "ini", "env", "hcl", "terraform", "tf":
		return language{keys: true, spans: []span{hash, quoted(`"""`), double, single}, keywords: " false null true "}
	case "css", "scss", "less":
		return language{keys: true, spans: []span{stars, double, single}}
	case "html", "xml", "svg", "vue", "svelte":
		return language{tags: true, spans: []span{comment("<!--", "-->"), double}}
	}
	return language{diff: name == "diff" || name == "patch"}
}
