package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kerf/kerf"
)

// A Fault is an error that a server reported, in a response's status or inside its stream.
type Fault struct {
	status  int    // of the response, or as the body gives it; 0 if neither does
	labels  string // its type and codes
	message string
	window  int
	header  http.Header
	details details
}

func (f *Fault) Error() string { return f.message }

// faultBody is the union of the shapes that servers give an error.
type faultBody struct {
	Error, Details     json.RawMessage
	Type, Code, Status Loose
	Param              Loose
	Message, Detail    Loose
	Metadata           struct{ Raw Loose } // OpenRouter: the upstream provider's own error
	Window             int                 `json:"n_ctx"`
}

// ParseFault reads an error of any server's shape, or plain text.
func ParseFault(data []byte) *Fault {
	data = bytes.TrimSpace(data)
	var several []json.RawMessage
	if json.Unmarshal(data, &several) == nil && len(several) > 0 {
		data = several[0]
	}
	f := new(Fault)
	for range 2 { // the body, then its "error"
		var body faultBody
		if len(data) == 0 || data[0] != '{' || Unmarshal(data, &body) != nil {
			text := string(data)
			_ = json.Unmarshal(data, &text) // unquotes it, if it is quoted
			f.message = strings.TrimSpace(text + " " + f.message)
			return f
		}
		if code, _ := strconv.Atoi(string(body.Code)); 400 <= code && code < 600 {
			f.status = code
		}
		f.labels += strings.Join([]string{"", string(body.Type), string(body.Code), string(body.Status), string(body.Param), string(body.Details)}, " ")
		f.message = cmp.Or(strings.TrimSpace(string(cmp.Or(body.Message, body.Detail)+" "+body.Metadata.Raw)), f.message)
		f.window = body.Window
		f.details = cmp.Or(parseDetails(body.Details, time.Now()), f.details)
		if !Present(body.Error) {
			break
		}
		data = body.Error
	}
	f.message = cmp.Or(f.message, string(data))
	return f
}

// Present reports whether an "error" field holds anything.
func Present(field json.RawMessage) bool {
	return !slices.Contains([]string{"", "null", "{}", `""`, "false"}, string(field))
}

func faultOf(resp *http.Response, body io.Reader) *Fault {
	data, _ := io.ReadAll(io.LimitReader(body, 64<<10)) // the status alone says enough
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("<")) {
		data = nil // a proxy's web page
	}
	f := ParseFault(data)
	f.status = resp.StatusCode
	f.header = resp.Header
	f.message = cmp.Or(f.message, http.StatusText(f.status), "no reason given")
	return f
}

// words returns all that the server said, in lower case.
func (f *Fault) words() string { return strings.ToLower(f.labels + " " + f.message) }

func (f *Fault) mentions(phrases ...string) bool {
	text := f.words()
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func (f *Fault) isQuota() bool {
	if f.details != (details{}) {
		return f.details.noQuota
	}
	return f.status == http.StatusPaymentRequired ||
		f.mentions("insufficient_quota", "billing_error", "spend_limit", "usage_limit_exceeded", "credit_balance", "credit balance",
			"can only afford", "insufficient balance", "insufficient credits", "api usage limits", "spending limit", "billing_hard_limit",
			"exceeded_current_quota")
}

// isPolicy reports a refusal of the content, which asking again would only repeat.
func (f *Fault) isPolicy() bool {
	return f.mentions("_policy", "policy_violation", "policyviolation", "usage policy", "usage policies", "content policy", "content management policy",
		"content_filter", "content filter", "flagged", "moderation", "safety system", "prohibited_content", "data_inspection_failed",
		"inappropriate content", "content exists risk", "sensitive content", "guardrail_intervened")
}

// needsRetention reports that the model is only for those who let its maker keep their data.
func (f *Fault) needsRetention() bool {
	return f.status/100 == 4 && f.mentions("data retention", "data_retention", "data sharing")
}

func (f *Fault) isBadKey() bool {
	if f.status == http.StatusUnauthorized || (f.status == http.StatusForbidden && !f.isPolicy()) {
		return true
	}
	return f.mentions("authentication_error", "invalid_api_key", "api_key_invalid", "api key not valid", "valid api key", "incorrect api key")
}

// kind sorts the fault. Few servers have codes for what matters here, so their words are read, in this package alone.
func (f *Fault) kind(hasImages bool) kerf.ErrorKind {
	aboutAnImage := hasImages && f.mentions("image")
	switch {
	case f.isQuota() || f.isBadKey():
		return kerf.Unauthorized
	case f.details.wait > 0:
		return kerf.Transient
	case f.tokenRateLimit().limit > 0:
		return kerf.Overflow
	case f.status == http.StatusTooManyRequests && f.mentions("request too large"):
		return kerf.TooLarge
	case f.status == http.StatusTooManyRequests, f.status == http.StatusRequestEntityTooLarge && f.mentions("rate_limit", "per minute"):
		return kerf.Transient
	case f.isPolicy() && f.status < 500 && !aboutAnImage:
		return kerf.Rejected
	case f.namesContext():
		return kerf.Overflow
	case hasImages && (f.status == http.StatusRequestEntityTooLarge || f.mentions("image", "vision model", "support vision", "multimodal", "multi-modal")):
		return kerf.BadImage
	case f.isOverBytes():
		return kerf.TooLarge
	case f.isTooLong():
		return kerf.Overflow
	case f.status < 500 && f.mentions("signature", "different conversation", "encrypted content", "encrypted_content", "type 'reasoning'",
		"'reasoning' item", "reasoning_details", "reasoning_content", "property 'reasoning'", "`thinking`", "thinking block", "id 'rs_"):
		return kerf.BadReasoning
	case f.isTransient() && !f.mentions("jinja", "raise_exception"): // llama.cpp reports a template's refusal as its own failure
		return kerf.Transient
	}
	return kerf.Rejected
}

func (f *Fault) isTransient() bool {
	if advice, err := strconv.ParseBool(f.header.Get("X-Should-Retry")); err == nil {
		return advice
	}
	if f.header == nil { // after HTTP 200: the request was good enough to start on
		return !f.mentions("invalid_request_error", "invalid_prompt", "not_found_error", "permission_error")
	}
	if f.status >= 500 {
		return f.status != http.StatusNotImplemented
	}
	return f.status == http.StatusRequestTimeout || f.status == http.StatusConflict
}

var waitWording = regexp.MustCompile(`(?i)(?:try again|retry) in ((?:[\d.]+(?:ms|s|m|h))+)\b`)

// retryAfter returns the wait that the server asks for, or 0.
func (f *Fault) retryAfter() time.Duration {
	if f.details.wait > 0 {
		return f.details.wait
	}
	waits := []string{f.header.Get("Retry-After-Ms") + "ms", f.header.Get("Retry-After") + "s"}
	if at, err := http.ParseTime(f.header.Get("Retry-After")); err == nil {
		return max(0, time.Until(at))
	}
	if match := waitWording.FindStringSubmatch(f.message); match != nil {
		waits = append(waits, match[1])
	}
	for _, text := range waits {
		if wait, err := time.ParseDuration(text); err == nil {
			return max(0, wait)
		}
	}
	return 0
}
