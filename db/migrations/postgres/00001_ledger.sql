-- +goose Up

-- The tables and columns are those of the SQLite migration, which explains them. Text compares by its bytes, as there.
--
-- The indexes differ, so that a plan is good even where the statistics are missing or old:
--   * One that finds a row by name starts with the name, so it cannot be read by merchant or source alone.
--   * One that starts with merchant or source has a WHERE, which keeps it from queries that do not name its next column.
--   * One that is not unique ends in the id, as SQLite's do without saying so.

CREATE TABLE ledger (
    last_id BIGINT NOT NULL
);
INSERT INTO ledger (last_id) VALUES (0);

CREATE TABLE orders (
    id         BIGINT PRIMARY KEY,
    merchant   TEXT COLLATE "C" NOT NULL,
    ref        TEXT COLLATE "C" NOT NULL,
    status     TEXT COLLATE "C" NOT NULL,
    state      TEXT COLLATE "C" NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    -- Set only while the order is pending and has an expiry. 0: the time has passed, and a look-up is awaited.
    expires_at BIGINT
);
CREATE INDEX orders_by_expiry ON orders (expires_at, id) WHERE expires_at IS NOT NULL;
CREATE UNIQUE INDEX orders_by_ref ON orders (ref, merchant);
CREATE INDEX orders_by_status ON orders (merchant, status, id) WHERE status IS NOT NULL;

CREATE TABLE payments (
    id        BIGINT PRIMARY KEY,
    order_id  BIGINT NOT NULL,
    amount    BIGINT NOT NULL,
    paid_at   BIGINT,
    va_number TEXT COLLATE "C",
    rrn       TEXT COLLATE "C",
    state     TEXT COLLATE "C" NOT NULL
);
CREATE INDEX payments_by_va_number ON payments (va_number, id) WHERE va_number IS NOT NULL;
CREATE INDEX payments_by_rrn ON payments (rrn, id) WHERE rrn IS NOT NULL;
CREATE INDEX payments_by_amount ON payments ((paid_at / 3600000), (id / 4096), amount, id) WHERE paid_at IS NOT NULL;
CREATE INDEX payments_by_order ON payments (order_id, id);

CREATE TABLE payment_names (
    source     TEXT COLLATE "C" NOT NULL,
    name       TEXT COLLATE "C" NOT NULL,
    payment_id BIGINT NOT NULL,
    PRIMARY KEY (name, source)
);

CREATE TABLE payment_parents (
    source     TEXT COLLATE "C" NOT NULL,
    name       TEXT COLLATE "C" NOT NULL,
    payment_id BIGINT NOT NULL,
    PRIMARY KEY (name, source, payment_id)
);

CREATE TABLE observations (
    subject_id  BIGINT NOT NULL,
    said        TEXT COLLATE "C" NOT NULL,
    id          BIGINT NOT NULL,
    origin      TEXT COLLATE "C" NOT NULL,
    outcome     TEXT COLLATE "C" NOT NULL,
    observed_at BIGINT NOT NULL,
    callback_id BIGINT,
    detail      TEXT COLLATE "C",
    PRIMARY KEY (subject_id, said)
);

CREATE TABLE callbacks (
    id          BIGINT PRIMARY KEY,
    merchant    TEXT COLLATE "C" NOT NULL,
    source      TEXT COLLATE "C" NOT NULL,
    origin      TEXT COLLATE "C" NOT NULL,
    outcome     TEXT COLLATE "C" NOT NULL,
    order_ref   TEXT COLLATE "C",
    detail      TEXT COLLATE "C",
    received_at BIGINT NOT NULL,
    service     TEXT COLLATE "C",
    header      TEXT COLLATE "C",
    body        BYTEA
);
CREATE INDEX callbacks_by_outcome ON callbacks (outcome, id) WHERE outcome <> 'applied' AND outcome <> 'stale';
CREATE INDEX callbacks_by_order ON callbacks (order_ref, merchant, id) WHERE outcome <> 'applied' AND outcome <> 'stale';

CREATE TABLE repeats (
    callback_id BIGINT PRIMARY KEY,
    times       BIGINT NOT NULL
);

CREATE TABLE held (
    source      TEXT COLLATE "C" NOT NULL,
    name        TEXT COLLATE "C" NOT NULL,
    claim       TEXT COLLATE "C" NOT NULL,
    id          BIGINT NOT NULL,
    merchant    TEXT COLLATE "C" NOT NULL,
    origin      TEXT COLLATE "C" NOT NULL,
    callback_id BIGINT,
    observation TEXT COLLATE "C" NOT NULL,
    flag_at     BIGINT,
    PRIMARY KEY (name, source, claim)
);
CREATE INDEX held_by_id ON held (id);
CREATE INDEX held_overdue ON held (flag_at) WHERE flag_at IS NOT NULL;

CREATE TABLE confirmations (
    id          BIGINT PRIMARY KEY,
    merchant    TEXT COLLATE "C" NOT NULL,
    source      TEXT COLLATE "C" NOT NULL,
    claim       TEXT COLLATE "C" NOT NULL,
    callback_id BIGINT NOT NULL,
    observation TEXT COLLATE "C" NOT NULL,
    held_at     BIGINT NOT NULL,
    ask_at      BIGINT,
    flag_at     BIGINT,
    tries       BIGINT NOT NULL DEFAULT 0,
    problem     TEXT COLLATE "C"
);
CREATE UNIQUE INDEX confirmations_by_claim ON confirmations (claim, source);
CREATE INDEX confirmations_due ON confirmations (source, ask_at, id) WHERE ask_at IS NOT NULL;

CREATE TABLE events (
    id          BIGINT PRIMARY KEY,
    merchant    TEXT COLLATE "C" NOT NULL,
    order_id    BIGINT,
    type        TEXT COLLATE "C" NOT NULL,
    callback_id BIGINT,
    created_at  BIGINT NOT NULL,
    body        TEXT COLLATE "C" NOT NULL
);
CREATE INDEX events_by_merchant ON events (merchant, id);
CREATE INDEX events_by_order ON events (order_id, id);

CREATE TABLE exceptions (
    id          BIGINT PRIMARY KEY,
    merchant    TEXT COLLATE "C" NOT NULL,
    kind        TEXT COLLATE "C" NOT NULL,
    cause       TEXT COLLATE "C" NOT NULL,
    status      TEXT COLLATE "C" NOT NULL,
    order_ref   TEXT COLLATE "C",
    callback_id BIGINT,
    detail      TEXT COLLATE "C" NOT NULL,
    opened_at   BIGINT NOT NULL,
    resolved_at BIGINT,
    resolved_by TEXT COLLATE "C",
    note        TEXT COLLATE "C",
    CONSTRAINT resolved_has_a_time CHECK ((status = 'resolved') = (resolved_at IS NOT NULL))
);
CREATE INDEX exceptions_by_cause ON exceptions (cause, merchant, id);
CREATE INDEX exceptions_by_status ON exceptions (merchant, status, id) WHERE status IS NOT NULL;
CREATE INDEX exceptions_by_order ON exceptions (order_ref, merchant, id) WHERE order_ref IS NOT NULL;

CREATE TABLE callback_counts (
    hour      BIGINT NOT NULL,
    source    TEXT COLLATE "C" NOT NULL,
    outcome   TEXT COLLATE "C" NOT NULL,
    callbacks BIGINT NOT NULL,
    PRIMARY KEY (hour, source, outcome)
);

CREATE TABLE source_activity (
    source      TEXT COLLATE "C" PRIMARY KEY,
    callback_at BIGINT,
    rejected_at BIGINT,
    cause       TEXT COLLATE "C",
    detail      TEXT COLLATE "C"
);

CREATE TABLE quarantine (
    id          BIGINT PRIMARY KEY,
    source      TEXT COLLATE "C" NOT NULL,
    lane        TEXT COLLATE "C" NOT NULL,
    filled      BIGINT NOT NULL,
    received_at BIGINT NOT NULL,
    detail      TEXT COLLATE "C" NOT NULL,
    sender      TEXT COLLATE "C",
    token_hash  TEXT COLLATE "C",
    service     TEXT COLLATE "C",
    header      TEXT COLLATE "C",
    body        BYTEA
);
CREATE INDEX quarantine_by_lane ON quarantine (source, lane, filled);

CREATE TABLE lost_spans (
    last_kept  BIGINT NOT NULL,
    resumed_at BIGINT PRIMARY KEY,
    read_from  BIGINT NOT NULL
);

CREATE TABLE probes (
    filler BYTEA NOT NULL
);

CREATE TABLE pruned (
    through_id BIGINT NOT NULL
);
INSERT INTO pruned (through_id) VALUES (0);

CREATE TABLE spared (
    id BIGINT PRIMARY KEY
);

CREATE TABLE lookups (
    order_id      BIGINT NOT NULL,
    source        TEXT COLLATE "C" NOT NULL,
    news_at       BIGINT NOT NULL,
    due_at        BIGINT,
    answered_at   BIGINT,
    failing_since BIGINT,
    id            BIGINT,
    asked_at      BIGINT,
    times         BIGINT NOT NULL DEFAULT 0,
    result        TEXT COLLATE "C",
    detail        TEXT COLLATE "C",
    PRIMARY KEY (order_id, source)
);
CREATE INDEX lookups_due ON lookups (source, due_at, order_id) WHERE due_at IS NOT NULL;

CREATE TABLE lookup_sources (
    source         TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    turn_at        BIGINT,
    paused_until   BIGINT,
    key_refused_at BIGINT,
    troubled_since BIGINT,
    troubled_at    BIGINT
);

CREATE TABLE attempts (
    id          BIGINT PRIMARY KEY,
    merchant    TEXT COLLATE "C" NOT NULL,
    order_id    BIGINT NOT NULL,
    order_ref   TEXT COLLATE "C" NOT NULL,
    gateway_ref TEXT COLLATE "C" NOT NULL,
    ask_at      BIGINT,
    flag_at     BIGINT,
    state       TEXT COLLATE "C" NOT NULL,
    response    TEXT COLLATE "C"
);
CREATE UNIQUE INDEX attempts_by_gateway_ref ON attempts (gateway_ref, merchant);
CREATE INDEX attempts_by_order ON attempts (order_id, id);
CREATE INDEX attempts_unknown ON attempts (ask_at, id) WHERE ask_at IS NOT NULL;
CREATE INDEX attempts_overdue ON attempts (flag_at, id) WHERE flag_at IS NOT NULL;

CREATE TABLE request_keys (
    merchant    TEXT COLLATE "C" NOT NULL,
    name        TEXT COLLATE "C" NOT NULL,
    fingerprint TEXT COLLATE "C" NOT NULL,
    subject_id  BIGINT NOT NULL,
    PRIMARY KEY (name, merchant)
);

CREATE TABLE destinations (
    name        TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    merchant    TEXT COLLATE "C" NOT NULL,
    types       TEXT COLLATE "C" NOT NULL,
    read_to     BIGINT NOT NULL,
    queued      BIGINT NOT NULL,
    holder      TEXT COLLATE "C",
    lease_until BIGINT,
    paused_at   BIGINT,
    down_at     BIGINT,
    back_at     BIGINT,
    problem     TEXT COLLATE "C"
);

CREATE TABLE deliveries (
    destination TEXT COLLATE "C" NOT NULL,
    event_id    BIGINT NOT NULL,
    lane        BIGINT NOT NULL,
    status      TEXT COLLATE "C" NOT NULL,
    due_at      BIGINT NOT NULL,
    tries       BIGINT NOT NULL DEFAULT 0,
    strikes     BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (event_id, destination)
);
CREATE INDEX deliveries_by_lane ON deliveries (lane, destination, event_id);
CREATE INDEX deliveries_due ON deliveries (destination, status, due_at, event_id) WHERE status IS NOT NULL;
CREATE INDEX deliveries_in_order ON deliveries (destination, event_id) WHERE event_id > 0;

CREATE TABLE delivery_tries (
    id          BIGINT PRIMARY KEY,
    destination TEXT COLLATE "C" NOT NULL,
    event_id    BIGINT NOT NULL,
    outcome     TEXT COLLATE "C" NOT NULL,
    tried_at    BIGINT NOT NULL,
    took_ms     BIGINT NOT NULL,
    http_status BIGINT,
    reply       TEXT COLLATE "C"
);
CREATE INDEX delivery_tries_by_event ON delivery_tries (event_id, id);

CREATE TABLE report_runs (
    id       BIGINT PRIMARY KEY,
    merchant TEXT COLLATE "C" NOT NULL,
    summary  TEXT COLLATE "C" NOT NULL
);

CREATE TABLE report_findings (
    run_id   BIGINT NOT NULL,
    place    BIGINT NOT NULL,
    findings TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (run_id, place)
);

CREATE TABLE report_waits (
    source     TEXT COLLATE "C" NOT NULL,
    name       TEXT COLLATE "C" NOT NULL,
    cause      TEXT COLLATE "C" NOT NULL,
    remedy     TEXT COLLATE "C" NOT NULL,
    payment_id BIGINT,
    PRIMARY KEY (source, name, cause)
);
CREATE INDEX report_waits_by_cause ON report_waits (cause);

CREATE TABLE takings (
    quarter       BIGINT NOT NULL,
    merchant      TEXT COLLATE "C" NOT NULL,
    channel       TEXT COLLATE "C" NOT NULL,
    currency      TEXT COLLATE "C" NOT NULL,
    payments      BIGINT NOT NULL,
    paid_high     BIGINT NOT NULL,
    paid_low      BIGINT NOT NULL,
    returned_high BIGINT NOT NULL,
    returned_low  BIGINT NOT NULL,
    PRIMARY KEY (quarter, merchant, channel, currency)
);

CREATE TABLE actions (
    id        BIGINT PRIMARY KEY,
    acted_at  BIGINT NOT NULL,
    operator  TEXT COLLATE "C" NOT NULL,
    what      TEXT COLLATE "C" NOT NULL,
    merchant  TEXT COLLATE "C" NOT NULL,
    order_ref TEXT COLLATE "C" NOT NULL,
    result    TEXT COLLATE "C" NOT NULL,
    failed    BIGINT NOT NULL
);

CREATE TABLE session_salt (
    salt TEXT COLLATE "C" NOT NULL
);
INSERT INTO session_salt (salt) VALUES (gen_random_uuid()::text);

CREATE TABLE ended_sessions (
    name       TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    expires_at BIGINT NOT NULL
);

CREATE TABLE ignored_payments (
    merchant    TEXT COLLATE "C" NOT NULL,
    ref         TEXT COLLATE "C" NOT NULL,
    cause       TEXT COLLATE "C" NOT NULL,
    callback_id BIGINT,
    detail      TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (ref, merchant, cause)
);

CREATE TABLE payment_parts (
    source     TEXT COLLATE "C" NOT NULL,
    name       TEXT COLLATE "C" NOT NULL,
    payment_id BIGINT NOT NULL,
    PRIMARY KEY (name, source, payment_id)
);
