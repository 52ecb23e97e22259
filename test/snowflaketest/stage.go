package snowflaketest

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maxFiles = 1000

var (
	folderParts = regexp.MustCompile(`^@(.*)/(\w+)/$`)
	textPattern = regexp.MustCompile(textValue)
	castPattern = regexp.MustCompile(`PARSE_JSON\(\$1:(\w+)::VARCHAR, 'd'\)|\$1:(\w+)::(` + typeName + `)`)
)

// folder returns the place on this machine of a path in a stage.
func (c *call) folder(path string) (string, error) {
	if path[0] == '\'' {
		path = unescape(path)
	}
	parts := folderParts.FindStringSubmatch(path)
	if parts == nil || !c.catalog.stages[parts[1]] {
		return "", missing("Stage", path)
	}
	return filepath.Join(c.StageDir, url.QueryEscape(parts[1])+"-"+parts[2]), nil
}

// put tells the driver to write the file into a folder itself, or to S3.
func (c *call) put(groups []string) (map[string]any, error) {
	dir, err := c.folder(groups[1])
	if err != nil {
		return nil, err
	}
	local := strings.TrimPrefix(unescape(groups[0]), "file://")
	if !c.fault.FailUpload {
		err = cmp.Or(os.MkdirAll(dir, 0o700), os.RemoveAll(filepath.Join(dir, filepath.Base(local))))
	} else {
		dir = filepath.Join(os.DevNull, "nowhere")
	}
	reply := map[string]any{
		"command": "UPLOAD", "src_locations": []string{local}, "autoCompress": false, "sourceCompression": "none", "overwrite": true,
		"parallel": 1, "stageInfo": map[string]any{"locationType": "LOCAL_FS", "location": dir},
	}
	if c.s3 != nil && !c.fault.FailUpload {
		c.s3.direct(reply, dir)
	}
	return reply, err
}

// get tells the driver to fetch a folder's files itself.
func (c *call) get(groups []string) (map[string]any, error) {
	dir, err := c.folder(groups[0])
	if err != nil {
		return nil, err
	}
	reply := map[string]any{
		"command": "DOWNLOAD", "localLocation": strings.TrimPrefix(unescape(groups[1]), "file://"), "parallel": 1,
		"stageInfo": map[string]any{"locationType": "LOCAL_FS", "location": dir},
	}
	var files []string
	if c.s3 != nil {
		c.s3.direct(reply, dir)
		files, err = c.s3.list(c.ctx, dir)
		reply["encryptionMaterial"] = slices.Repeat([]any{reply["encryptionMaterial"]}, len(files))
	} else {
		files, err = fs.Glob(os.DirFS(dir), "*")
	}
	if err == nil && len(files) == 0 {
		err = missing("File", groups[0])
	}
	reply["src_locations"] = files
	return reply, err
}

func (c *call) remove(groups []string) (map[string]any, error) {
	dir, err := c.folder(groups[0])
	if err == nil {
		err = os.RemoveAll(dir)
	}
	if err == nil && c.s3 != nil {
		err = c.s3.remove(c.ctx, dir)
	}
	return c.encode(texts("name", "result")), err
}

func (c *call) copyInto(groups []string) (map[string]any, error) {
	dir, err := c.folder(groups[3])
	if err != nil {
		return nil, err
	}
	into, err := c.translate("INSERT INTO "+groups[0]+" ("+groups[1]+")", nil)
	if err != nil {
		return nil, err
	}
	table, files := c.catalog.tables[groups[0]], textPattern.FindAllString(groups[4], -1)
	if len(files) > maxFiles {
		return nil, refuse(codeSyntax, "FILES takes %d names at most", maxFiles)
	}
	c.login.written = append(c.login.written, table)

	report := texts("file", "status", "rows_loaded")
	for _, file := range files {
		path := filepath.Join(dir, unescape(file))
		if table.loaded[path] {
			report.rows = append(report.rows, []*string{&path, new("LOAD_SKIPPED"), new("0")})
			continue
		}
		if c.s3 != nil {
			if err := c.s3.download(c.ctx, path); err != nil {
				return nil, err
			}
		}
		statement := fmt.Sprintf("%s SELECT %s FROM read_parquet(?)", into, castPattern.ReplaceAllStringFunc(groups[2], strictCast))
		if c.fault.ShortCopy {
			statement += " OFFSET 1"
		}
		rows, err := c.exec(statement, path)
		if err != nil {
			return nil, err
		}
		table.loaded[path] = true
		if strings.HasSuffix(c.SQL, " PURGE = TRUE") {
			if err := c.purge(path); err != nil {
				return nil, err
			}
		}
		report.rows = append(report.rows, []*string{&path, new("LOADED"), new(strconv.FormatInt(rows, 10))})
	}
	return c.encode(report), nil
}

// purge also removes a folder that it has emptied, since a real stage has none.
func (c *call) purge(path string) error {
	if c.s3 != nil {
		if err := c.s3.delete(c.ctx, path); err != nil {
			return err
		}
	}
	err := os.Remove(path)
	_ = os.Remove(filepath.Dir(path)) // It stays while it has files.
	return err
}

// limits are true for values that DuckDB would take, and Snowflake not.
var limits = map[string]string{
	"VARCHAR": "strlen(%s) > 16777216", "BINARY": "octet_length(%s) > 8388608", "TIME(6)": "%s >= TIME '24:00:00'",
	"DATE": "NOT isfinite(%s)", "TIMESTAMP_NTZ(6)": "NOT isfinite(%s)", "TIMESTAMP_LTZ(6)": "NOT isfinite(%s)",
}

func strictCast(cast string) string {
	parts := castPattern.FindStringSubmatch(cast)
	if parts[1] != "" {
		return "nullif(" + parts[1] + ", '')::JSON"
	}
	value := parts[2] + "::" + duckTypes.Replace(parts[3])
	if limit, ok := limits[parts[3]]; ok {
		return fmt.Sprintf("CASE WHEN "+limit+" THEN error('a value is out of range') ELSE %[1]s END", value)
	}
	return value
}
