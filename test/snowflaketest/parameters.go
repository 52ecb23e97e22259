package snowflaketest

import (
	"fmt"
	"maps"
	"strconv"
)

// defaultParameters are Snowflake's, for those that the server heeds.
var defaultParameters = map[string]string{
	"TIMEZONE": "America/Los_Angeles", "AUTOCOMMIT": "true", "TRANSACTION_ABORT_ON_ERROR": "false", "QUOTED_IDENTIFIERS_IGNORE_CASE": "false",
	"DATE_INPUT_FORMAT": "AUTO", "TIME_INPUT_FORMAT": "AUTO", "TIMESTAMP_INPUT_FORMAT": "AUTO", "BINARY_INPUT_FORMAT": "HEX", "BINARY_OUTPUT_FORMAT": "HEX",
	"MULTI_STATEMENT_COUNT": "1", "ROWS_PER_RESULTSET": "0", "CLIENT_RESULT_CHUNK_SIZE": "160", "CLIENT_PREFETCH_THREADS": "4",
}

// imitated are the parameters whose other values the server does not imitate.
var imitated = map[string]string{
	"TIMEZONE": "UTC", "AUTOCOMMIT": "true", "TRANSACTION_ABORT_ON_ERROR": "true", "QUOTED_IDENTIFIERS_IGNORE_CASE": "false",
	"DATE_INPUT_FORMAT": "AUTO", "TIME_INPUT_FORMAT": "AUTO", "BINARY_INPUT_FORMAT": "HEX", "BINARY_OUTPUT_FORMAT": "HEX",
}

// SetParameter sets a parameter for the account, and so for each later login that does not set it itself.
func (s *Server) SetParameter(name, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.parameters[name] = value
}

func (s *Server) parametersOf(request loginRequest) map[string]string {
	parameters := maps.Clone(defaultParameters)
	maps.Copy(parameters, s.parameters)
	for name, value := range request.Parameters {
		parameters[name] = fmt.Sprint(value)
	}
	return parameters
}

func (l *login) checkParameters() error {
	for name, want := range imitated {
		if l.parameters[name] != want {
			return refuse(codeBadPassword, "the stand-in imitates only %s = %s", name, want)
		}
	}
	if size := l.number("CLIENT_RESULT_CHUNK_SIZE"); size < 16 || size > 160 {
		return refuse(codeBadPassword, "invalid value [%d] for parameter 'CLIENT_RESULT_CHUNK_SIZE'", size)
	}
	return nil
}

// number returns zero for a parameter that is none.
func (l *login) number(name string) int {
	value, _ := strconv.Atoi(l.parameters[name])
	return value
}
