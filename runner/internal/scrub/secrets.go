package scrub

import (
	"encoding/hex"
	"regexp"
	"strings"
	"unicode"
)

var (
	secretKey = regexp.MustCompile(`(?i)pass|pwd|token|secret|key`)
	// label announces a secret in a connection string, and labelled is the value that follows it.
	label    = regexp.MustCompile(`(?i)(?:pass(?:word|wd|phrase)?|pwd|secret|token)\s*=|(?:password|pwd)\s*:`)
	labelled = regexp.MustCompile(`^\s*(?:'((?:[^'\\]|\\.|'')*)'|"((?:[^"]|"")*)"|\{((?:[^}]|\}\})*)\}|([^\s;&]*))`)
	// nextName is what a parser takes for the name of the option after an unquoted value.
	nextName   = regexp.MustCompile(`^[\s;&]+([^\s;&=][^;&=]*)(=[^\s;&]*)?`)
	optionName = regexp.MustCompile(`^[A-Za-z][A-Za-z_. -]*$`)
	// user is a name, and what parts it from a password or was typed in the place of that.
	user = regexp.MustCompile(`[^\s:/;,='"]+(?:://|[:/;, ])`)
	// beforeUser is the end of what can precede a login. After an = it is in the wrong place, if it is one at all.
	beforeUser = regexp.MustCompile(`(?i)(?:^|//|thin:|oci8?:|(=\s*['"]?))$`)
	webPath    = regexp.MustCompile(`^\s*https?://[^/?]*`)
	segment    = regexp.MustCompile(`[^/?&=\s]+`)
	escape     = regexp.MustCompile(`%[[:xdigit:]]{2}`)
)

// New returns the Scrubber for the data of some Secrets. public is text that is no secret, such as a plan's names.
func New(public string, secrets ...map[string][]byte) Scrubber {
	s := survey{public: []string{public}}
	for _, data := range secrets {
		for key, value := range data {
			text := strings.TrimSpace(strings.TrimPrefix(string(value), "\uFEFF"))
			s.read(text, secretKey.MatchString(key))
			if plain := unescape(text); plain != text {
				s.read(plain, secretKey.MatchString(key))
			}
		}
	}
	// A password that is also a user's or a table's name would be given away by its blank.
	known := strings.ToLower(strings.Join(s.public, "\x00"))
	for _, secret := range s.secrets {
		if isDistinctive(secret) && !strings.Contains(known, strings.ToLower(secret)) {
			s.finders = append(s.finders, anywhere(secret))
		}
	}
	return Scrubber{finders: s.finders}
}

// survey sorts the values of Secrets into what is secret and what is not. It is no parser, and errs towards secret.
type survey struct {
	finders         []finder
	secrets, public []string
}

func (s *survey) read(value string, whollySecret bool) {
	places := append(s.readLabels(value), s.readLogins(value)...)
	if host := webPath.FindString(value); host != "" { // A webhook's path is its password.
		for _, at := range segment.FindAllStringIndex(value[len(host):], -1) {
			places = append(places, span{len(host) + at[0], len(host) + at[1]})
		}
	}
	if whollySecret {
		places = append(places, span{0, len(value)})
	}
	rest := []byte(value)
	for _, place := range places {
		s.secrets = append(s.secrets, value[place.start:place.end])
		clear(rest[place.start:place.end])
	}
	s.public = append(s.public, string(rest))
}

func (s *survey) readLabels(value string) (places []span) {
	for _, at := range label.FindAllStringIndex(value, -1) {
		rest := value[at[1]:]
		s.finders = append(s.finders, afterLabel(value[at[0]:at[1]], strings.TrimSpace(rest)))
		groups := labelled.FindStringSubmatchIndex(rest)
		for i := 2; i < len(groups); i += 2 {
			if groups[i] >= 0 {
				places = append(places, span{at[1] + groups[i], at[1] + groups[i+1]})
			}
		}
		if unquoted := groups[len(groups)-1] >= 0; unquoted {
			s.readSpill(rest[groups[1]:])
		}
	}
	return places
}

// readSpill takes what follows an unquoted password, up to the next real option. It is the rest of one that holds a ; or an &.
func (s *survey) readSpill(rest string) {
	for {
		match := nextName.FindStringSubmatch(rest)
		if match == nil || match[2] != "" && optionName.MatchString(match[1]) {
			return
		}
		name := strings.TrimSpace(match[1])
		s.finders, s.secrets, rest = append(s.finders, inQuotes(name)), append(s.secrets, name), rest[len(match[0]):]
	}
}

func (s *survey) readLogins(value string) (places []span) {
	end := strings.LastIndexByte(value, '@')
	for _, at := range user.FindAllStringIndex(value[:end+1], -1) {
		name, before := value[at[0]:at[1]], beforeUser.FindStringSubmatch(value[:at[0]])
		if before == nil || strings.HasSuffix(name, "://") || strings.EqualFold(name, "jdbc:") {
			continue
		}
		s.finders = append(s.finders, afterUser(name, value[at[1]:end+1]))
		if before[1] == "" {
			places = append(places, span{at[1], end})
		}
	}
	return places
}

func unescape(text string) string {
	return escape.ReplaceAllStringFunc(text, func(escaped string) string {
		plain, _ := hex.DecodeString(escaped[1:]) // The pattern admits only hex digits.
		return string(plain)
	})
}

// isDistinctive is false for what a message could hold by chance: a word, a name, a phrase or a number.
func isDistinctive(secret string) bool {
	const shortest, tooLongForAWord = 8, 16
	hasLetter := strings.ContainsFunc(secret, unicode.IsLetter)
	hasOther := strings.ContainsFunc(secret, func(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune(" _-.", r) })
	return len(secret) >= shortest && hasLetter && hasOther || len(secret) >= tooLongForAWord && !strings.ContainsAny(secret, " _")
}
