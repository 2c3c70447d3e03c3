package buckettest

import (
	"errors"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/sluis-gateway/sluis/registry/bucket"
)

func (s scope) begin(name string) bucket.Upload {
	s.Helper()
	upload, err := s.CreateUpload(s.ctx, s.prefix+name)
	require.NoError(s, err)
	upload.PartSize = bucket.MinPartSize
	return upload
}

func (s scope) putPart(upload bucket.Upload, number int, data []byte) bucket.Part {
	s.Helper()
	part, err := s.PutPart(s.ctx, upload, number, bucket.Bytes(data))
	require.NoError(s, err)
	return part
}

func (s scope) uploads(key string) []bucket.Upload {
	s.Helper()
	uploads, err := s.ListUploads(s.ctx, key)
	require.NoError(s, err)
	for i := range uploads {
		uploads[i].PartSize = bucket.MinPartSize
	}
	return uploads
}

func (s scope) requireParts(upload bucket.Upload, want ...bucket.Part) {
	s.Helper()
	listed, err := s.ListParts(s.ctx, upload)
	require.NoError(s, err)
	require.Len(s, listed, len(want))
	for i, got := range listed {
		if got.CRC32 == 0 {
			s.Log("this store does not list checksums")
			got.CRC32 = want[i].CRC32
		}
		require.Equal(s, want[i], got)
	}
}

func multipart(s scope) {
	data := Random(2*bucket.MinPartSize + 7)
	upload := s.begin("content")
	parts := make([]bucket.Part, 3)
	for i, chunk := range slices.Backward(slices.Collect(slices.Chunk(data, bucket.MinPartSize))) {
		parts[i] = s.putPart(upload, i+1, chunk)
	}
	s.requireParts(upload, parts...)
	s.requireAbsent(upload.Key)
	require.Empty(s, Keys(s.T, s.Bucket, s.prefix, ""))

	require.NoError(s, s.Complete(s.ctx, upload, parts))
	s.requireContent(upload.Key, data)
	require.Empty(s, s.uploads(upload.Key))

	// Stores differ on a repeat, but none may harm the object.
	if err := s.Complete(s.ctx, upload, parts); err != nil {
		require.ErrorIs(s, err, bucket.ErrNoUpload)
	}
	_, err := s.PutPart(s.ctx, upload, 3, bucket.Bytes(Random(7)))
	require.ErrorIs(s, err, bucket.ErrNoUpload)
	require.NoError(s, s.Abort(s.ctx, upload))
	s.requireContent(upload.Key, data)
}

func singlePart(s scope) {
	data := []byte{0x9d, 0x0a, 0xd9, 0x6d}
	require.Zero(s, bucket.Bytes(data).CRC32, "a checksum that must not pass for a missing one")
	upload := s.begin("content")
	part := s.putPart(upload, 1, data)
	require.NoError(s, s.Complete(s.ctx, upload, []bucket.Part{part}))
	s.requireContent(upload.Key, data)
}

func replacedPart(s scope) {
	upload, original, data := s.begin("content"), Random(bucket.MinPartSize), Random(bucket.MinPartSize)
	first := s.putPart(upload, 1, original)
	second := s.putPart(upload, 1, data)
	if s.KeepsParts {
		require.NoError(s, s.Complete(s.ctx, upload, []bucket.Part{first}))
		s.requireContent(upload.Key, original)
		return
	}
	require.ErrorIs(s, s.Complete(s.ctx, upload, []bucket.Part{first}), bucket.ErrInvalidPart)
	s.requireAbsent(upload.Key)
	s.requireParts(upload, second)
	require.NoError(s, s.Complete(s.ctx, upload, []bucket.Part{second}))
	s.requireContent(upload.Key, data)
}

func missingPart(s scope) {
	upload := s.begin("content")
	first := s.putPart(upload, 1, Random(bucket.MinPartSize))
	second := first
	second.Number = 2
	require.ErrorIs(s, s.Complete(s.ctx, upload, []bucket.Part{first, second}), bucket.ErrInvalidPart)
	s.requireAbsent(upload.Key)
}

func wrongPartChecksum(s scope) {
	upload := s.begin("content")
	body := bucket.Bytes(Random(1000))
	body.CRC32++
	_, err := s.PutPart(s.ctx, upload, 1, body)
	if s.IgnoresChecksums {
		require.NoError(s, err)
		return
	}
	require.ErrorIs(s, err, bucket.ErrChecksum)
	s.requireParts(upload)
}

func aborted(s scope) {
	upload := s.begin("content")
	part := s.putPart(upload, 1, Random(1000))
	require.NoError(s, s.Abort(s.ctx, upload))
	require.NoError(s, s.Abort(s.ctx, upload))
	require.Empty(s, s.uploads(upload.Key))

	_, err := s.PutPart(s.ctx, upload, 2, bucket.Bytes(Random(bucket.MinPartSize)))
	require.ErrorIs(s, err, bucket.ErrNoUpload)
	if s.KeepsParts {
		s.requireParts(upload)
	} else {
		_, err = s.ListParts(s.ctx, upload)
		require.ErrorIs(s, err, bucket.ErrNoUpload)
	}
	require.ErrorIs(s, s.Complete(s.ctx, upload, []bucket.Part{part}), bucket.ErrNoUpload)
	s.requireAbsent(upload.Key)
}

func copiedParts(s scope) {
	data, tail := Random(bucket.MinPartSize+100), Random(10)
	source, upload := s.put("source", data), s.begin("content")
	wanted := data[33 : 33+bucket.MinPartSize]
	first, err := s.CopyPart(s.ctx, upload, 1, source, 33, bucket.MinPartSize)
	if errors.Is(err, bucket.ErrUnsupported) {
		s.Log("this store does not copy parts")
		first = s.putPart(upload, 1, wanted)
	} else {
		require.NoError(s, err)
		s.requireParts(upload, first)
		_, err = s.CopyPart(s.ctx, upload, 2, s.prefix+"absent", 0, 10)
		require.ErrorIs(s, err, bucket.ErrNotFound)
	}
	require.NoError(s, s.Complete(s.ctx, upload, []bucket.Part{first, s.putPart(upload, 2, tail)}))
	s.requireContent(upload.Key, slices.Concat(wanted, tail))
}

func listedUploads(s scope) {
	twins := []bucket.Upload{s.begin("content"), s.begin("content")}
	longer := s.begin("content2")
	require.ElementsMatch(s, twins, s.uploads(s.prefix+"content"))
	require.Empty(s, s.uploads(s.prefix+"con"))
	require.Subset(s, s.uploads(""), append(twins, longer))
}
