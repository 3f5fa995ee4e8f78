package console

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/sekali/sekali/db"
	"github.com/sekali/sekali/internal/table"
	"github.com/sekali/sekali/orderref/reconcile"
	"github.com/sekali/sekali/statemachine"
)

const (
	uploadPath  = "/reports"
	maxUploadMB = 64
	maxParts    = 60
	maxField    = 2000
	// uploadPatience bounds the sending of an upload, and again its run.
	uploadPatience = 10 * time.Minute
)

// allowUpload raises the limits for a report, once its headers show an operator who may upload. No body has been read yet.
func (c *Console) allowUpload(header *fasthttp.RequestHeader) fasthttp.RequestConfig {
	if path, _, _ := bytes.Cut(header.RequestURI(), []byte("?")); !header.IsPost() || string(path) != uploadPath {
		return fasthttp.RequestConfig{}
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if s, err := c.sessionFor(ctx, c.config(), string(header.Cookie(cookieName))); err != nil || s.ReadOnly {
		return fasthttp.RequestConfig{}
	}
	return fasthttp.RequestConfig{MaxRequestBodySize: maxUploadMB << 20, ReadTimeout: uploadPatience}
}

// An upload is a posted form whose files lie in a private folder.
type upload struct {
	fields map[string]string
	files  map[string][]string
	// folders hold one file each, as two may share a name.
	folders []string
}

func (v *visit) upload() error {
	u := &upload{fields: map[string]string{}, files: map[string][]string{}}
	action := &db.Action{What: "Upload a report"}
	if err := v.actToward(action, func() (result, next string, err error) {
		if !v.reconciling.TryLock() {
			return "", "", refuse(http.StatusConflict, "Another report is being checked. Try again when it is done.")
		}
		defer v.reconciling.Unlock()
		defer u.remove()
		if err := u.read(v.http.BodyRaw(), string(v.http.Request().Header.MultipartFormBoundary())); err != nil {
			return "", "", err
		}
		return v.reconcile(u)
	}); err != nil {
		return v.showReports(v.refused(err), u.fields)
	}
	return nil
}

func (v *visit) reconcile(u *upload) (result, next string, err error) {
	request, err := v.readRequest(u)
	if err != nil {
		return "", "", err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(v.ctx), uploadPatience)
	defer cancel()
	run, err := reconcile.Reconcile(ctx, v.store, request)
	if errors.Is(err, db.ErrUnavailable) {
		return "", "", err
	} else if err != nil {
		return "", "", refuse(http.StatusUnprocessableEntity, "%s", inFormWords(u.withoutFolders(err.Error())))
	}
	defer run.Close()
	verb := "Checked"
	if run.Applied {
		verb = "Checked and applied"
	}
	result = fmt.Sprintf("%s %s for %s: %s, %s.", verb, strings.Join(run.Files, ", "), run.Source, plural(run.Rows, "row"), plural(run.Found(), "finding"))
	return result, uploadPath + "/" + strconv.FormatInt(run.ID, 10), nil
}

func (v *visit) readRequest(u *upload) (r reconcile.Request, err error) {
	f := u.fields
	r = reconcile.Request{
		Source: v.cfg.Sources[f["source"]], Files: u.files["report"], From: f["from"], To: f["to"],
		Format:  table.Options{NumberFormat: f["number-format"], DateFormat: f["date-format"], Sheet: f["sheet"]},
		Columns: f["columns"], Currency: f["currency"], OrderColumns: f["orders-columns"], Apply: f["apply"] == "yes", By: v.session.Operator,
	}
	switch lists := u.files["orders"]; {
	case r.Source == nil:
		return r, refuse(http.StatusUnprocessableEntity, "Choose the source whose report this is.")
	case len(r.Files) == 0:
		return r, refuse(http.StatusUnprocessableEntity, "Choose a report file.")
	case len(lists) > 1:
		return r, refuse(http.StatusUnprocessableEntity, "Choose only one list of the shop's orders.")
	case len(lists) == 1:
		r.Orders = lists[0]
	}
	if f["timezone"] != "" {
		if r.Zone, err = table.ParseZone(f["timezone"]); err != nil {
			return r, refuse(http.StatusUnprocessableEntity, "%v.", err)
		}
	}
	if f["lag"] != "" {
		days, err := strconv.Atoi(f["lag"])
		if r.Lag = &days; err != nil {
			return r, refuse(http.StatusUnprocessableEntity, "The settlement lag must be a number of days.")
		}
	}
	return r, nil
}

func (u *upload) read(body []byte, boundary string) error {
	form := multipart.NewReader(bytes.NewReader(body), boundary)
	for range maxParts {
		part, err := form.NextRawPart()
		if err == io.EOF { //nolint:errorlint // a form that is cut short gives a wrapped one
			return nil
		}
		if err == nil {
			err = u.readPart(part)
		}
		if _, ours := errors.AsType[*refusal](err); ours {
			return err
		} else if err != nil {
			return refuse(http.StatusBadRequest, "The upload could not be taken: %s.", u.withoutFolders(err.Error()))
		}
	}
	return refuse(http.StatusUnprocessableEntity, "The upload has too many files: it may hold up to %d files and fields.", maxParts-1)
}

func (u *upload) readPart(part *multipart.Part) error {
	name := part.FileName() // without any folders
	if name == "" {
		text, err := io.ReadAll(io.LimitReader(part, maxField+1))
		if len(text) > maxField {
			return refuse(http.StatusUnprocessableEntity, "The field %.40q is longer than %d bytes.", part.FormName(), maxField)
		}
		u.fields[part.FormName()] = strings.TrimSpace(string(text))
		return err
	}
	if !filepath.IsLocal(name) || name == "." || statemachine.CheckText(name) != nil {
		return refuse(http.StatusUnprocessableEntity, "The file name %.60q cannot be used. Rename the file.", name)
	}
	folder, err := os.MkdirTemp("", "sekali-upload-")
	if err != nil {
		return err
	}
	u.folders = append(u.folders, folder)
	file, err := os.OpenFile(filepath.Join(folder, name), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	u.files[part.FormName()] = append(u.files[part.FormName()], file.Name())
	_, err = io.Copy(file, part)
	return errors.Join(err, file.Close())
}

func (u *upload) withoutFolders(text string) string {
	for _, folder := range u.folders {
		text = strings.ReplaceAll(text, folder+string(filepath.Separator), "")
	}
	return text
}

func (u *upload) remove() {
	for _, folder := range u.folders {
		_ = os.RemoveAll(folder) // there is nobody to tell who could do better
	}
}
