package snowflaketest

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"
)

type queryRequest struct {
	SQLText    string `json:"sqlText"`
	Parameters struct {
		Tag string `json:"QUERY_TAG"`
	} `json:"parameters"`
	Bindings map[string]struct{ Type, Value string } `json:"bindings"`
}

// pending is a request's answer, once done is closed. A repeat of the request gets the same one.
type pending struct {
	done, abort chan struct{}
	answer      reply
}

func (s *Server) query(w http.ResponseWriter, r *http.Request) {
	var request queryRequest
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	statement := Statement{SQL: request.SQLText, Tag: request.Parameters.Tag, Form: formOf(request.SQLText).name}
	for i := range len(request.Bindings) {
		binding := request.Bindings[strconv.Itoa(i+1)]
		if binding.Type != "TEXT" {
			send(w, failed(refuse(codeSyntax, "the stand-in binds only text, the one type that the driver sends exactly")))
			return
		}
		statement.Bindings = append(statement.Bindings, binding.Value)
	}

	s.mu.Lock()
	intercept := s.intercept
	s.mu.Unlock()
	var fault Fault
	if intercept != nil {
		fault = intercept(statement)
	}
	if fault.Status != 0 {
		w.WriteHeader(fault.Status)
		return
	}

	id := r.URL.Query().Get("requestId")
	switch err := s.accept(r, id, statement, fault); {
	case err != nil:
		send(w, failed(err))
	case fault.Hold != nil:
		send(w, running(id))
	default:
		answer := s.await(context.WithoutCancel(r.Context()), id) // Quiesce has to wait for the work of a client that has gone.
		if fault.LoseReply {
			panic(http.ErrAbortHandler)
		}
		send(w, answer)
	}
}

func running(id string) reply {
	return reply{Success: true, Code: strconv.Itoa(codeRunning), Data: map[string]any{"getResultUrl": "/queries/" + id + "/result"}}
}

func (s *Server) accept(r *http.Request, id string, statement Statement, fault Fault) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	session, err := s.loginOf(r)
	switch {
	case err != nil:
		return err
	case fault.ExpireToken:
		session.expired = true
		return refuse(codeExpired, "Your session has expired. Please login again.")
	case fault.EndLoginBefore:
		s.end(session)
		return errLoginGone
	case s.pendingOf(id) == nil:
		work := &pending{done: make(chan struct{}), abort: make(chan struct{})}
		s.replies.Store(id, work)
		s.statements = append(s.statements, statement)
		go s.work(work, session, statement, fault)
	}
	return nil
}

func (s *Server) work(work *pending, session *login, statement Statement, fault Fault) {
	defer close(work.done)
	if fault.Hold != nil {
		select {
		case <-fault.Hold:
		case <-work.abort:
			work.answer = failed(refuse(codeCancelled, "SQL execution canceled"))
			return
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	data, err := s.execute(session, statement, fault)
	if fault.EndLoginAfter {
		s.end(session)
		err = errLoginGone
	}
	work.answer = reply{Success: true, Data: data}
	if err != nil {
		work.answer = failed(err)
	}
}

// pendingOf returns nil for a request that has not been seen.
func (s *Server) pendingOf(id string) *pending {
	found, _ := s.replies.Load(id)
	work, _ := found.(*pending)
	return work
}

// await holds a reply back for a while, since the driver asks again without a pause.
func (s *Server) await(ctx context.Context, id string) reply {
	work := s.pendingOf(id)
	select {
	case <-work.done:
		return work.answer
	case <-time.After(time.Duration(s.reportEvery.Load())):
	case <-ctx.Done():
	}
	return running(id)
}

func (s *Server) poll(w http.ResponseWriter, r *http.Request) {
	send(w, s.await(r.Context(), r.PathValue("id")))
}

func (s *Server) abort(w http.ResponseWriter, r *http.Request) {
	var body struct{ RequestID string }
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if work := s.pendingOf(body.RequestID); work != nil {
		select {
		case <-work.done:
		case <-work.abort:
		default:
			close(work.abort)
			s.aborted++
		}
	}
	send(w, reply{Success: true})
}

func (s *Server) chunk(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	content := s.chunks[r.PathValue("id")]
	delete(s.chunks, r.PathValue("id"))
	s.mu.Unlock()
	if _, err := w.Write(content); err != nil {
		panic(http.ErrAbortHandler)
	}
}
