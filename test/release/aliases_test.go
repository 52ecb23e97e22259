package release_test

import "github.com/viewsync/viewsync/runner"

// apidiff does not look into the internal types behind runner's aliases. So a caller of the first release is here, and has to compile.
var (
	_ runner.QuerySink = releasedSink(nil)
	_ releasedSink     = runner.QuerySink(nil)
	_                  = map[runner.QueryColumn]bool{{Name: string(""), Literal: bool(true)}: true}
)

type releasedSink interface {
	Columns(columns []runner.QueryColumn) error
	Row(cells []*string) error
}
