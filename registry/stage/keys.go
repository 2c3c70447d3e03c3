package stage

import (
	"strings"

	"github.com/google/uuid"
)

// KeyRoot begins the key of every object that a stage writes.
const KeyRoot = "orgs/"

func (st Stage) stem() string { return KeyRoot + st.organisation + "/documents/" + st.ID.String() }

// prefix holds all keys of a stage but its sole key.
func (st Stage) prefix() string { return st.stem() + "/" }

// freshKey is for one PutObject, so that a stale writer can replace nothing.
func (st Stage) freshKey() string { return st.prefix() + uuid.NewString() }

// soleKey is for a small file from the one request that a stage will ever have.
// That is most files, and on a file system it spares each a folder.
func (st Stage) soleKey() string { return st.stem() + ".file" }

func (st Stage) multipartKey() string { return st.prefix() + "content" }

// SignedKey is the key that only the stage's signed PUT may write.
func (st Stage) SignedKey() string { return st.prefix() + "signed" }

func (st Stage) owns(key string) bool {
	return key == st.soleKey() || strings.HasPrefix(key, st.prefix())
}

// owner returns the ID of the stage that a key names.
func owner(key string) (uuid.UUID, bool) {
	names := strings.Split(key, "/")
	if len(names) < 4 {
		return uuid.Nil, false
	}
	id, err := uuid.Parse(strings.TrimSuffix(names[3], ".file"))
	return id, err == nil
}
