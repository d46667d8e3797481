package grid

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/aws/smithy-go/auth/bearer"
	"github.com/aws/smithy-go/eventstream"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// This file holds what Converse and InvokeModel share.

const (
	region          = "us-east-1"
	eventStreamType = "application/vnd.amazon.eventstream"
)

var (
	awsCredentials = aws.Credentials{AccessKeyID: "dummy", SecretAccessKey: "dummy", SessionToken: apiKey}
	signedHeaders  = regexp.MustCompile(`SignedHeaders=([^,]+)`)
)

// withSigV4 has the client sign its requests, and the provider verify them. The
// model becomes an ARN, whose escapes in the path are signed too.
func withSigV4(a api) api {
	a.name, a.signsRequests = a.name+"-sigv4", true
	a.arn = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/" + model
	return a
}

func bedrockClient(x *exchange) *bedrockruntime.Client {
	return bedrockruntime.New(bedrockruntime.Options{}, func(o *bedrockruntime.Options) {
		o.Region, o.BaseEndpoint, o.HTTPClient = region, &x.stack.URL, x.client()
		o.Retryer = retry.AddWithMaxBackoffDelay(retry.NewStandard(), time.Millisecond)
		o.APIOptions = append(o.APIOptions, func(s *middleware.Stack) error {
			return s.Build.Add(middleware.BuildMiddlewareFunc("grid", x.beforeSigning), middleware.After)
		})
		if x.api.signsRequests {
			o.AuthSchemePreference = []string{"sigv4"}
			o.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return awsCredentials, nil })
			return
		}
		o.AuthSchemePreference = []string{"httpBearerAuth"}
		o.BearerAuthTokenProvider = bearer.StaticTokenProvider{Token: bearer.Token{Value: apiKey}}
		o.BearerAuthSigner = plainBearer{}
	})
}

// plainBearer sends the token to an http:// endpoint, which the default signer does not.
type plainBearer struct{}

func (plainBearer) SignWithBearerToken(_ context.Context, token bearer.Token, message bearer.Message) (bearer.Message, error) {
	request := message.(*smithyhttp.Request).Clone()
	request.Header.Set("Authorization", "Bearer "+token.Value)
	return request, nil
}

// beforeSigning makes the changes that the signature has to cover.
func (x *exchange) beforeSigning(
	ctx context.Context, in middleware.BuildInput, next middleware.BuildHandler,
) (out middleware.BuildOutput, metadata middleware.Metadata, err error) {
	request := in.Request.(*smithyhttp.Request)
	request.Host = x.host
	if x.gzip {
		plain, err := io.ReadAll(request.GetStream())
		if err != nil {
			return out, metadata, err
		}
		compressed := compress(plain)[0]
		request.Header.Set("Content-Encoding", "gzip")
		request.ContentLength = int64(len(compressed))
		if in.Request, err = request.SetStream(bytes.NewReader(compressed)); err != nil {
			return out, metadata, err
		}
	}
	return next.HandleBuild(ctx, in)
}

// hasValidSignature signs the request again, as it arrived.
func hasValidSignature(r *http.Request, content []byte) bool {
	names := signedHeaders.FindStringSubmatch(r.Header.Get("Authorization"))
	when, err := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
	if names == nil || err != nil {
		return false
	}
	again := r.Clone(r.Context())
	again.Header = http.Header{}
	for name := range strings.SplitSeq(names[1], ";") {
		if name != "host" && name != "content-length" { // The signer takes these from the request's fields.
			again.Header[http.CanonicalHeaderKey(name)] = r.Header.Values(name)
		}
	}
	digest := sha256.Sum256(content)
	err = v4.NewSigner().SignHTTP(r.Context(), awsCredentials, again, hex.EncodeToString(digest[:]), "bedrock", region, when)
	return err == nil && again.Header.Get("Authorization") == r.Header.Get("Authorization")
}

func bedrockError(err error) (string, bool) {
	if failure, ok := errors.AsType[*types.ValidationException](err); ok {
		return failure.ErrorMessage(), true
	}
	if failure, ok := errors.AsType[*types.ServiceUnavailableException](err); ok {
		return failure.ErrorMessage(), true
	}
	if failure, ok := errors.AsType[*types.ThrottlingException](err); ok {
		return failure.ErrorMessage(), true
	}
	return "", false
}

func bedrockFailure(_ int, message string) object { return object{"message": message} }

func eventFrame(kind string, payload object) []byte {
	var frame bytes.Buffer
	err := eventstream.NewEncoder().Encode(&frame, eventstream.Message{
		Headers: eventstream.Headers{
			{Name: ":event-type", Value: eventstream.StringValue(kind)},
			{Name: ":content-type", Value: eventstream.StringValue("application/json")},
			{Name: ":message-type", Value: eventstream.StringValue("event")},
		},
		Payload: marshal(merged(payload, object{"p": "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123"})),
	})
	if err != nil {
		panic(err)
	}
	return frame.Bytes()
}
