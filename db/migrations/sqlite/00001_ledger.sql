-- +goose Up

-- Times are Unix milliseconds and amounts ISO 4217 minor units. A state column holds the JSON of the statemachine type
-- of the same name; the columns beside it are copies, for searching.

-- Every table takes its ids from this one counter, so ids also give the order in which things happened.
CREATE TABLE ledger (
    last_id INTEGER NOT NULL
) STRICT;
INSERT INTO ledger (last_id) VALUES (0);

CREATE TABLE orders (
    id         INTEGER PRIMARY KEY,
    merchant   TEXT NOT NULL,
    ref        TEXT NOT NULL,
    status     TEXT NOT NULL,
    state      TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    -- Set only while the order is pending and has an expiry. 0: the time has passed, and a look-up is awaited.
    expires_at INTEGER
) STRICT;
CREATE INDEX orders_by_expiry ON orders (expires_at) WHERE expires_at IS NOT NULL;
CREATE UNIQUE INDEX orders_by_ref ON orders (merchant, ref);
CREATE INDEX orders_by_status ON orders (merchant, status);

CREATE TABLE payments (
    id        INTEGER PRIMARY KEY,
    order_id  INTEGER NOT NULL,
    amount    INTEGER NOT NULL,
    paid_at   INTEGER,
    va_number TEXT,
    rrn       TEXT,
    state     TEXT NOT NULL
) STRICT;
CREATE INDEX payments_by_va_number ON payments (va_number) WHERE va_number IS NOT NULL;
CREATE INDEX payments_by_rrn ON payments (rrn) WHERE rrn IS NOT NULL;
CREATE INDEX payments_by_amount ON payments ((paid_at / 3600000), (id / 4096), amount) WHERE paid_at IS NOT NULL;
CREATE INDEX payments_by_order ON payments (order_id);

-- Each of a provider's ids binds one payment, and so one order.
CREATE TABLE payment_names (
    source     TEXT NOT NULL,
    name       TEXT NOT NULL,
    payment_id INTEGER NOT NULL,
    PRIMARY KEY (source, name)
) STRICT, WITHOUT ROWID;

-- The paid payments under a session, a payment request or the like.
CREATE TABLE payment_parents (
    source     TEXT NOT NULL,
    name       TEXT NOT NULL,
    payment_id INTEGER NOT NULL,
    PRIMARY KEY (source, name, payment_id)
) STRICT, WITHOUT ROWID;

-- The unique key. The subject is a payment, which stands for its merchant, order, source and provider ids; or an order,
-- for what is said of the order itself. Rows are never deleted.
CREATE TABLE observations (
    subject_id  INTEGER NOT NULL,
    said        TEXT NOT NULL,
    id          INTEGER NOT NULL,
    origin      TEXT NOT NULL,
    outcome     TEXT NOT NULL,
    observed_at INTEGER NOT NULL,
    callback_id INTEGER,
    detail      TEXT,
    PRIMARY KEY (subject_id, said)
) STRICT, WITHOUT ROWID;

-- Providers' requests, and the answers of their status APIs, as received less any secret.
CREATE TABLE callbacks (
    id          INTEGER PRIMARY KEY,
    merchant    TEXT NOT NULL,
    source      TEXT NOT NULL,
    origin      TEXT NOT NULL,
    outcome     TEXT NOT NULL,
    order_ref   TEXT,
    detail      TEXT,
    received_at INTEGER NOT NULL,
    service     TEXT,
    header      TEXT,
    body        BLOB
) STRICT;
-- These two leave out the usual outcomes, which are found through observations and then cost no index entry.
CREATE INDEX callbacks_by_outcome ON callbacks (outcome) WHERE outcome <> 'applied' AND outcome <> 'stale';
CREATE INDEX callbacks_by_order ON callbacks (merchant, order_ref) WHERE outcome <> 'applied' AND outcome <> 'stale';

-- How often a stored callback came again. The rows are narrow, so that many counts share a page.
CREATE TABLE repeats (
    callback_id INTEGER PRIMARY KEY,
    times       INTEGER NOT NULL
) STRICT;

-- Observations that wait for their payment, once under each id that could release them.
CREATE TABLE held (
    source      TEXT NOT NULL,
    name        TEXT NOT NULL,
    claim       TEXT NOT NULL,
    id          INTEGER NOT NULL,
    merchant    TEXT NOT NULL,
    origin      TEXT NOT NULL,
    callback_id INTEGER,
    observation TEXT NOT NULL,
    flag_at     INTEGER,
    PRIMARY KEY (source, name, claim)
) STRICT;
CREATE INDEX held_by_id ON held (id);
CREATE INDEX held_overdue ON held (flag_at) WHERE flag_at IS NOT NULL;

-- Observations that wait for the provider's status API to bear them out.
CREATE TABLE confirmations (
    id          INTEGER PRIMARY KEY,
    merchant    TEXT NOT NULL,
    source      TEXT NOT NULL,
    claim       TEXT NOT NULL,
    callback_id INTEGER NOT NULL,
    observation TEXT NOT NULL,
    held_at     INTEGER NOT NULL,
    ask_at      INTEGER,
    flag_at     INTEGER,
    tries       INTEGER NOT NULL DEFAULT 0,
    problem     TEXT
) STRICT;
CREATE UNIQUE INDEX confirmations_by_claim ON confirmations (source, claim);
CREATE INDEX confirmations_due ON confirmations (source, ask_at);

-- order_id is null for exception.opened, which is not in the feed.
CREATE TABLE events (
    id          INTEGER PRIMARY KEY,
    merchant    TEXT NOT NULL,
    order_id    INTEGER,
    type        TEXT NOT NULL,
    callback_id INTEGER,
    created_at  INTEGER NOT NULL,
    body        TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_merchant ON events (merchant);
CREATE INDEX events_by_order ON events (order_id);

CREATE TABLE exceptions (
    id          INTEGER PRIMARY KEY,
    merchant    TEXT NOT NULL,
    kind        TEXT NOT NULL,
    cause       TEXT NOT NULL,
    status      TEXT NOT NULL,
    order_ref   TEXT,
    callback_id INTEGER,
    detail      TEXT NOT NULL,
    opened_at   INTEGER NOT NULL,
    resolved_at INTEGER,
    resolved_by TEXT,
    note        TEXT,
    CONSTRAINT resolved_has_a_time CHECK ((status = 'resolved') = (resolved_at IS NOT NULL))
) STRICT;
CREATE INDEX exceptions_by_cause ON exceptions (merchant, cause);
CREATE INDEX exceptions_by_status ON exceptions (merchant, status);
CREATE INDEX exceptions_by_order ON exceptions (merchant, order_ref);

-- Callbacks by the outcome they were answered with, duplicates and rejections included.
CREATE TABLE callback_counts (
    hour      INTEGER NOT NULL,
    source    TEXT NOT NULL,
    outcome   TEXT NOT NULL,
    callbacks INTEGER NOT NULL,
    PRIMARY KEY (hour, source, outcome)
) STRICT, WITHOUT ROWID;

-- Each source's last authentic callback, and its last rejection.
CREATE TABLE source_activity (
    source      TEXT PRIMARY KEY,
    callback_at INTEGER,
    rejected_at INTEGER,
    cause       TEXT,
    detail      TEXT
) STRICT;

-- Rejected requests, which are no part of the ledger. Filled is the running size of a source's lane, by which the oldest
-- are dropped.
CREATE TABLE quarantine (
    id          INTEGER PRIMARY KEY,
    source      TEXT NOT NULL,
    lane        TEXT NOT NULL,
    filled      INTEGER NOT NULL,
    received_at INTEGER NOT NULL,
    detail      TEXT NOT NULL,
    sender      TEXT,
    token_hash  TEXT,
    service     TEXT,
    header      TEXT,
    body        BLOB
) STRICT;
CREATE INDEX quarantine_by_lane ON quarantine (source, lane, filled);

-- The ids that a restore skipped: those between the two may have been given out by the database that was lost.
CREATE TABLE lost_spans (
    last_kept  INTEGER NOT NULL,
    resumed_at INTEGER PRIMARY KEY,
    -- Where a reader of the feed goes on, whose cursor lies between the two.
    read_from  INTEGER NOT NULL
) STRICT;

-- Filler, written and removed to learn whether there is room again after a failed commit.
CREATE TABLE probes (
    filler BLOB NOT NULL
) STRICT;

-- Retention has looked at every callback up to this id.
CREATE TABLE pruned (
    through_id INTEGER NOT NULL
) STRICT;
INSERT INTO pruned (through_id) VALUES (0);

-- The callbacks that retention passed over, because their bodies were still needed.
CREATE TABLE spared (
    id INTEGER PRIMARY KEY
) STRICT;

-- When an order is next looked up at a source (never, where due_at is null), and what was last said there.
CREATE TABLE lookups (
    order_id      INTEGER NOT NULL,
    source        TEXT NOT NULL,
    news_at       INTEGER NOT NULL,
    due_at        INTEGER,
    answered_at   INTEGER,
    failing_since INTEGER,
    id            INTEGER,
    asked_at      INTEGER,
    times         INTEGER NOT NULL DEFAULT 0,
    result        TEXT,
    detail        TEXT,
    PRIMARY KEY (order_id, source)
) STRICT, WITHOUT ROWID;
CREATE INDEX lookups_due ON lookups (source, due_at) WHERE due_at IS NOT NULL;

-- The pace and the pauses of each source's status API, which all processes share.
CREATE TABLE lookup_sources (
    source         TEXT NOT NULL PRIMARY KEY,
    turn_at        INTEGER,
    paused_until   INTEGER,
    key_refused_at INTEGER,
    troubled_since INTEGER,
    troubled_at    INTEGER
) STRICT;

-- The shop's claims on gateway calls. ask_at is set while a look-up could settle one, and flag_at until a person is asked.
CREATE TABLE attempts (
    id          INTEGER PRIMARY KEY,
    merchant    TEXT NOT NULL,
    order_id    INTEGER NOT NULL,
    order_ref   TEXT NOT NULL,
    gateway_ref TEXT NOT NULL,
    ask_at      INTEGER,
    flag_at     INTEGER,
    state       TEXT NOT NULL,
    response    TEXT
) STRICT;
CREATE UNIQUE INDEX attempts_by_gateway_ref ON attempts (merchant, gateway_ref);
CREATE INDEX attempts_by_order ON attempts (order_id);
CREATE INDEX attempts_unknown ON attempts (ask_at) WHERE ask_at IS NOT NULL;
CREATE INDEX attempts_overdue ON attempts (flag_at) WHERE flag_at IS NOT NULL;

-- Idempotency keys. The subject is an attempt, or the order that was adjusted. Rows are never deleted.
CREATE TABLE request_keys (
    merchant    TEXT NOT NULL,
    name        TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    subject_id  INTEGER NOT NULL,
    PRIMARY KEY (merchant, name)
) STRICT, WITHOUT ROWID;

-- Each destination has read its merchant's events up to read_to, and queued those of its types. One node at a time, the
-- holder, sends to it.
CREATE TABLE destinations (
    name        TEXT NOT NULL PRIMARY KEY,
    merchant    TEXT NOT NULL,
    types       TEXT NOT NULL,
    read_to     INTEGER NOT NULL,
    queued      INTEGER NOT NULL,
    holder      TEXT,
    lease_until INTEGER,
    paused_at   INTEGER,
    down_at     INTEGER,
    back_at     INTEGER,
    problem     TEXT
) STRICT;

-- What a destination is still owed. A lane is an order, or an event that has none; all but one of its rows are blocked.
-- Strikes counts the tries that used up a wait of the schedule.
CREATE TABLE deliveries (
    destination TEXT NOT NULL,
    event_id    INTEGER NOT NULL,
    lane        INTEGER NOT NULL,
    status      TEXT NOT NULL,
    due_at      INTEGER NOT NULL,
    tries       INTEGER NOT NULL DEFAULT 0,
    strikes     INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (destination, event_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX deliveries_by_lane ON deliveries (destination, lane, event_id);
CREATE INDEX deliveries_due ON deliveries (destination, status, due_at, event_id);

CREATE TABLE delivery_tries (
    id          INTEGER PRIMARY KEY,
    destination TEXT NOT NULL,
    event_id    INTEGER NOT NULL,
    outcome     TEXT NOT NULL,
    tried_at    INTEGER NOT NULL,
    took_ms     INTEGER NOT NULL,
    http_status INTEGER,
    reply       TEXT
) STRICT;
CREATE INDEX delivery_tries_by_event ON delivery_tries (event_id);

-- Reconciliations against providers' reports. Each row of findings holds a JSON list of some of a run's.
CREATE TABLE report_runs (
    id       INTEGER PRIMARY KEY,
    merchant TEXT NOT NULL,
    summary  TEXT NOT NULL
) STRICT;

CREATE TABLE report_findings (
    run_id   INTEGER NOT NULL,
    place    INTEGER NOT NULL,
    findings TEXT NOT NULL,
    PRIMARY KEY (run_id, place)
) STRICT;

-- What would close a report_mismatch, once under each name by which its payment may turn up.
CREATE TABLE report_waits (
    source     TEXT NOT NULL,
    name       TEXT NOT NULL,
    cause      TEXT NOT NULL,
    remedy     TEXT NOT NULL,
    payment_id INTEGER,
    PRIMARY KEY (source, name, cause)
) STRICT, WITHOUT ROWID;
CREATE INDEX report_waits_by_cause ON report_waits (cause);

-- The paid payments of each quarter of an hour, kept in step with them. An amount is high * 10^9 + low.
CREATE TABLE takings (
    quarter       INTEGER NOT NULL,
    merchant      TEXT NOT NULL,
    channel       TEXT NOT NULL,
    currency      TEXT NOT NULL,
    payments      INTEGER NOT NULL,
    paid_high     INTEGER NOT NULL,
    paid_low      INTEGER NOT NULL,
    returned_high INTEGER NOT NULL,
    returned_low  INTEGER NOT NULL,
    PRIMARY KEY (quarter, merchant, channel, currency)
) STRICT, WITHOUT ROWID;

-- What operators did in the console. Rows are never deleted.
CREATE TABLE actions (
    id        INTEGER PRIMARY KEY,
    acted_at  INTEGER NOT NULL,
    operator  TEXT NOT NULL,
    what      TEXT NOT NULL,
    merchant  TEXT NOT NULL,
    order_ref TEXT NOT NULL,
    result    TEXT NOT NULL,
    failed    INTEGER NOT NULL
) STRICT;

-- One random value in the signature of every console cookie. Without an operator's token it opens nothing.
CREATE TABLE session_salt (
    salt TEXT NOT NULL
) STRICT;
INSERT INTO session_salt (salt) VALUES (hex(randomblob(16)));

-- Console sessions that were signed out of, and whose cookies have yet to expire.
CREATE TABLE ended_sessions (
    name       TEXT NOT NULL PRIMARY KEY,
    expires_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Money that was reported and not booked, until its order is registered and an exception can be opened about it.
CREATE TABLE ignored_payments (
    merchant    TEXT NOT NULL,
    ref         TEXT NOT NULL,
    cause       TEXT NOT NULL,
    callback_id INTEGER,
    detail      TEXT NOT NULL,
    PRIMARY KEY (merchant, ref, cause)
) STRICT, WITHOUT ROWID;

-- The ids of captures, refunds and disputes, for searching.
CREATE TABLE payment_parts (
    source     TEXT NOT NULL,
    name       TEXT NOT NULL,
    payment_id INTEGER NOT NULL,
    PRIMARY KEY (source, name, payment_id)
) STRICT, WITHOUT ROWID;
