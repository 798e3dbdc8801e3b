package opencode

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/workspace"
)

// findLogs returns the user's databases, one for each release channel. Each holds the sessions of every project.
func findLogs(host workspace.Env, _ []string) []string {
	return harness.FindFiles(filepath.Join(dataDir(host), "opencode"), "opencode*.db")
}

// logDatabase reads the tables session, message and part, and no other.
func logDatabase() *harness.LogDatabase {
	return &harness.LogDatabase{Sessions: listSessions, Export: exportSession}
}

func listSessions(db *sql.DB) ([]string, error) {
	rows, err := db.Query(`SELECT id FROM session ORDER BY id`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var ids []string
	for rows.Next() {
		var id string
		err := rows.Scan(&id)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, rows.Err()
}

// exportSession writes a session in the format of SavedLog.
func exportSession(db *sql.DB, id string, out io.Writer) error {
	var info struct{ ID, ParentID, Directory, Version string }
	row := db.QueryRow(`SELECT id, coalesce(parent_id, ''), directory, version FROM session WHERE id = ?`, id)
	err := row.Scan(&info.ID, &info.ParentID, &info.Directory, &info.Version)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "{\"info\":%s}\n", plainjson.Bytes(info))
	if err != nil {
		return err
	}
	return exportMessages(db, id, out)
}

// messagesQuery gives each message of a session, and its parts joined by commas. The column data holds JSON.
const messagesQuery = `
	SELECT data, (SELECT coalesce(group_concat(data, ',' ORDER BY id), '') FROM part WHERE message_id = message.id)
	FROM message WHERE session_id = ? ORDER BY time_created, id`

func exportMessages(db *sql.DB, session string, out io.Writer) error {
	rows, err := db.Query(messagesQuery, session)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var info, parts sql.RawBytes
		scanErr := rows.Scan(&info, &parts)
		_, writeErr := fmt.Fprintf(out, "{\"info\":%s,\"parts\":[%s]}\n", info, parts)
		if scanErr != nil || writeErr != nil {
			return errors.Join(scanErr, writeErr)
		}
	}
	return rows.Err()
}
