-- Only states that rest are stored. The others show in the history.
CREATE TYPE transaction_state AS ENUM (
    'PENDING_PUBLISH', 'MESSAGE_PUBLISHED', 'PENDING_RETRY_PUBLISH', 'MAX_RETRIES_REACHED',
    'COMPLETED_SUCCESS', 'COMPLETED_SUCCESS_CORRECTED', 'FATAL_ERROR', 'DISCARDED'
);

CREATE TYPE priority AS ENUM ('LOW', 'NORMAL', 'HIGH');

-- One row, which every commit reads and writes under one lock.
CREATE TABLE ledger (
    is_only_row     boolean PRIMARY KEY DEFAULT true CHECK (is_only_row),
    machine_version integer NOT NULL,
    last_sequence   bigint NOT NULL DEFAULT 0,
    in_flight       bigint NOT NULL DEFAULT 0,
    ready           bigint NOT NULL DEFAULT 0,
    duplicates      bigint NOT NULL DEFAULT 0,
    unauthenticated bigint NOT NULL DEFAULT 0,
    quarantined     bigint NOT NULL DEFAULT 0,
    states          jsonb NOT NULL DEFAULT '{}',
    flow            jsonb NOT NULL DEFAULT '{}', -- The pause, the operators' limits, the pace and the breaker.
    -- The head of each queue, or null if it is empty. Scans start there, past the dead index entries before it.
    first_places    bigint[] NOT NULL DEFAULT '{}', -- By lane.
    next_wake_at    timestamptz,
    next_timeout_at timestamptz,
    next_outcome_at timestamptz
);
INSERT INTO ledger (machine_version) VALUES (1);

-- Written once, so the payload and the search indexes cost nothing when a transaction moves.
CREATE TABLE requests (
    sequence        bigint PRIMARY KEY,
    created_at      timestamptz NOT NULL,
    id              uuid NOT NULL, -- It holds the sequence, and so needs no index.
    machine_version integer NOT NULL,
    rejected        boolean NOT NULL,
    fingerprint     bytea NOT NULL,
    request_id      text COLLATE "C" NOT NULL UNIQUE,
    product_id      text COLLATE "C" CHECK (product_id IS NOT NULL),
    correlation_id  text COLLATE "C", -- Null when it is the request id.
    batch           text COLLATE "C",
    traceparent     text,
    -- Bytes, because jsonb reorders members and refuses \u0000.
    metadata        bytea,
    payload         bytea
);
-- Every index with the sequence in second place is partial, and so open only to statements that name its first column.
-- A planner that believes a table empty would otherwise read a whole one for each sequence that it looks up. The
-- product's column has a CHECK in place of NOT NULL, so that no planner can find the condition always true.
CREATE INDEX requests_by_product ON requests (product_id, sequence) WHERE product_id IS NOT NULL;
CREATE INDEX requests_by_correlation ON requests (correlation_id, sequence) WHERE correlation_id IS NOT NULL;
CREATE INDEX requests_by_batch ON requests (batch, sequence) WHERE batch IS NOT NULL;
CREATE INDEX requests_by_time ON requests (created_at);

-- What retention leaves of a request, so that a repeat of it is still known.
CREATE TABLE retired_requests (
    id          uuid NOT NULL,
    rejected    boolean NOT NULL,
    fingerprint bytea NOT NULL,
    request_id  text COLLATE "C" PRIMARY KEY,
    product_id  text COLLATE "C" NOT NULL
);

-- Running counts, so that following a batch never scans it.
CREATE TABLE batches (
    first_sequence bigint NOT NULL UNIQUE,
    name           text COLLATE "C" PRIMARY KEY,
    progress       jsonb NOT NULL
);

-- Corrected payloads. Revision 1 is in requests.
CREATE TABLE revisions (
    sequence bigint NOT NULL,
    revision integer NOT NULL CHECK (revision > 1),
    payload  bytea NOT NULL,
    PRIMARY KEY (sequence, revision)
);

-- Transactions that can still change, or that still hold a send lease.
CREATE TABLE open_transactions (
    sequence              bigint PRIMARY KEY,
    updated_at            timestamptz NOT NULL,
    timer                 timestamptz,
    lease_until           timestamptz,
    -- When to look at the row again. It may be early, so that an acknowledgement changes no indexed column.
    wake_at               timestamptz,
    -- The response's deadline, once there is no wake_at. Timeouts that are held must not block the other timers.
    timeout_at            timestamptz,
    place                 bigint NOT NULL,
    ticket                bigint NOT NULL,
    lease_delivery        integer CHECK ((lease_delivery IS NULL) = (lease_until IS NULL)),
    state                 transaction_state NOT NULL,
    attempt               integer NOT NULL,
    revision              integer NOT NULL,
    delivery              integer NOT NULL,
    revision_since        integer NOT NULL,
    last_sent             integer NOT NULL,
    transitions           integer NOT NULL,
    outcomes              integer NOT NULL,
    content_bytes         integer NOT NULL,
    priority              priority NOT NULL,
    probes                integer NOT NULL,
    lane                  smallint, -- Set while its command may go out. In each lane, the lowest place goes first.
    may_have_been_applied boolean NOT NULL,
    has_turn              boolean NOT NULL,
    at_fault              boolean NOT NULL,
    is_probe              boolean NOT NULL,
    owes_outcome          boolean NOT NULL,
    is_parked             boolean NOT NULL, -- An index on state would have to be written at every transition.
    product_id            text COLLATE "C" NOT NULL,
    error                 jsonb,
    history               text NOT NULL,
    CHECK ((wake_at IS NULL AND timeout_at IS NULL) = (timer IS NULL AND lease_until IS NULL))
) WITH (fillfactor = 50, autovacuum_vacuum_scale_factor = 0.05);
-- A product's line is the transaction that has the turn, and those behind it. Nearly all are of the first kind, and
-- leave their index entries behind until a vacuum, so those entries are kept small and apart.
CREATE INDEX open_with_turn ON open_transactions (hashtext(product_id)) WHERE has_turn;
CREATE INDEX open_behind ON open_transactions (product_id, sequence) WHERE NOT has_turn;
CREATE INDEX open_by_wake_at ON open_transactions (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX open_by_timeout_at ON open_transactions (timeout_at) WHERE timeout_at IS NOT NULL;
CREATE INDEX open_by_lane ON open_transactions (lane, place) WHERE lane IS NOT NULL;
CREATE INDEX open_parked ON open_transactions (sequence) WHERE is_parked;
CREATE INDEX open_parked_by_cause ON open_transactions ((error ->> 'code'), coalesce(error ->> 'field', ''), sequence)
    WHERE is_parked;
CREATE INDEX open_by_error ON open_transactions ((error ->> 'code'), sequence) WHERE error IS NOT NULL;
CREATE INDEX open_by_field ON open_transactions (coalesce(error ->> 'field', ''), sequence) WHERE error IS NOT NULL;
-- The planner learns nothing about an expression from a partial index.
CREATE STATISTICS open_errors ON (error ->> 'code'), (coalesce(error ->> 'field', '')) FROM open_transactions;

-- A transaction moves here when it closes, and never changes again.
CREATE TABLE closed_transactions (
    sequence              bigint PRIMARY KEY,
    updated_at            timestamptz NOT NULL,
    place                 bigint NOT NULL,
    priority              priority NOT NULL,
    state                 transaction_state NOT NULL CHECK (
        state IN ('COMPLETED_SUCCESS', 'COMPLETED_SUCCESS_CORRECTED', 'FATAL_ERROR', 'DISCARDED')
    ),
    attempt               integer NOT NULL,
    revision              integer NOT NULL,
    delivery              integer NOT NULL,
    revision_since        integer NOT NULL,
    last_sent             integer NOT NULL,
    transitions           integer NOT NULL,
    outcomes              integer NOT NULL,
    content_bytes         integer NOT NULL,
    may_have_been_applied boolean NOT NULL,
    error                 jsonb,
    history               text NOT NULL
);
CREATE INDEX closed_by_state ON closed_transactions (state, sequence) WHERE state <> 'COMPLETED_SUCCESS';
CREATE INDEX closed_by_error ON closed_transactions ((error ->> 'code'), sequence) WHERE error IS NOT NULL;
CREATE INDEX closed_by_field ON closed_transactions (coalesce(error ->> 'field', ''), sequence) WHERE error IS NOT NULL;
CREATE STATISTICS closed_errors ON (error ->> 'code'), (coalesce(error ->> 'field', '')) FROM closed_transactions;

-- A transaction's first few small entries are lines of its own history column. Every other entry is a row here, so
-- that a long history is never rewritten.
CREATE TABLE history_overflow (
    sequence bigint NOT NULL,
    number   integer NOT NULL,
    line     text NOT NULL,
    PRIMARY KEY (sequence, number)
);

-- Outcomes that the broker has not acknowledged, but for those in bundles.
CREATE TABLE outbox (
    sequence              bigint NOT NULL,
    at                    timestamptz NOT NULL,
    due_at                timestamptz, -- Null while an earlier outcome of the transaction is here.
    number                integer NOT NULL,
    state                 transaction_state NOT NULL,
    attempt               integer NOT NULL,
    revision              integer NOT NULL,
    may_have_been_applied boolean,
    error                 jsonb,
    PRIMARY KEY (sequence, number)
) WITH (autovacuum_vacuum_scale_factor = 0.05);
CREATE INDEX outbox_by_due_at ON outbox (due_at) WHERE due_at IS NOT NULL;

-- Plain successes that were sent by the commit that made them: nearly every outcome, at one row for a whole commit.
-- If the lease ends first, they move to the outbox.
CREATE TABLE outcome_bundles (
    due_at    timestamptz NOT NULL,
    sequences int8multirange NOT NULL
);
ALTER TABLE outcome_bundles ALTER sequences SET STORAGE EXTERNAL; -- It lives too briefly to be worth compressing.
CREATE INDEX outcome_bundles_by_due_at ON outcome_bundles (due_at);

-- In these two the digest is part of a record's identity, because a topic that is made anew reuses its offsets.
CREATE TABLE ignored_responses (
    id          bigint GENERATED ALWAYS AS IDENTITY,
    sequence    bigint NOT NULL,
    at          timestamptz NOT NULL,
    "offset"    bigint NOT NULL,
    "partition" integer NOT NULL,
    reason      text NOT NULL,
    value       bytea NOT NULL,
    digest      bytea NOT NULL GENERATED ALWAYS AS (sha256(value)) STORED,
    PRIMARY KEY (sequence, id),
    UNIQUE (sequence, "partition", "offset", digest)
);

CREATE TABLE quarantine (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at           timestamptz NOT NULL,
    dismissed_at timestamptz,
    "offset"     bigint NOT NULL,
    "partition"  integer NOT NULL,
    topic        text COLLATE "C" NOT NULL,
    reason_code  text NOT NULL,
    reason       text NOT NULL,
    dismissed_by text,
    note         text,
    key          bytea,
    value        bytea,
    digest       bytea NOT NULL GENERATED ALWAYS AS (sha256(coalesce(value, ''))) STORED,
    UNIQUE (topic, "partition", "offset", digest)
);
CREATE INDEX quarantine_dismissed ON quarantine (id) WHERE dismissed_at IS NOT NULL;

-- Running counts of the parked transactions, by cause. The commit that empties a group deletes it.
CREATE TABLE failure_groups (
    count          bigint NOT NULL,
    since          timestamptz NOT NULL,
    last_parked_at timestamptz,
    is_empty       boolean NOT NULL GENERATED ALWAYS AS (count = 0) STORED, -- An index on count would churn.
    code           text NOT NULL,
    field          text NOT NULL, -- Empty if the failure names none.
    message        text,
    PRIMARY KEY (code, field)
);
CREATE INDEX failure_groups_empty ON failure_groups (is_empty) WHERE is_empty;

-- A ring of counts. A span is a number of ten-second periods since 1970.
CREATE TABLE activity (
    slot      bigint PRIMARY KEY,
    span      bigint NOT NULL,
    requested bigint NOT NULL,
    completed bigint NOT NULL,
    failed    bigint NOT NULL,
    parked    bigint NOT NULL
) WITH (fillfactor = 10);

CREATE TABLE repairs (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    due_since timestamptz, -- Set while it has room for more items.
    action    text NOT NULL,
    reason    text NOT NULL,
    course    jsonb NOT NULL, -- Its state and its counts.
    -- These three are JSON, kept as text for the same reasons as a payload.
    patch     text,
    filter    text,
    preview   text
);
CREATE INDEX repairs_due ON repairs (due_since) WHERE due_since IS NOT NULL;

CREATE TABLE repair_items (
    repair      bigint NOT NULL,
    sequence    bigint NOT NULL,
    number      integer NOT NULL,
    transitions integer NOT NULL, -- The transaction's, when it was selected.
    state       text NOT NULL,
    code        text,
    message     text,
    PRIMARY KEY (repair, number)
);
CREATE UNIQUE INDEX repair_items_applied ON repair_items (sequence) WHERE state = 'APPLIED';
CREATE INDEX repair_items_by_transaction ON repair_items (sequence);

-- An accepted action is written in its own commit.
CREATE TABLE audit (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at      timestamptz NOT NULL,
    actor   text NOT NULL,
    action  text NOT NULL,
    target  text,
    reason  text,
    refusal text, -- Null if it was accepted.
    detail  text
);

-- Open and closed transactions as one table.
CREATE VIEW transactions AS
SELECT sequence, state, attempt, revision, delivery, revision_since, last_sent, transitions, outcomes, content_bytes,
       may_have_been_applied, error, updated_at, history, priority, place, timer, lease_delivery, lease_until, has_turn,
       is_parked, ticket, at_fault, probes, is_probe, owes_outcome
FROM open_transactions
UNION ALL
SELECT sequence, state, attempt, revision, delivery, revision_since, last_sent, transitions, outcomes, content_bytes,
       may_have_been_applied, error, updated_at, history, priority, place, NULL::timestamptz, NULL::integer,
       NULL::timestamptz, false, false, 0::bigint, false, 0, false, false
FROM closed_transactions;

-- The outbox and the bundles as one table.
CREATE VIEW unsent_outcomes AS
SELECT sequence, number, due_at FROM outbox
UNION ALL
SELECT generate_series(lower(run), upper(run) - 1), 1, due_at FROM outcome_bundles, unnest(sequences) AS run;

-- A line is the JSON array [number, row, from, microseconds since 1970, attempt, revision, delivery, detail].
-- "from" is null where the row leaves only one state.
CREATE VIEW history_lines AS
SELECT sequence, (line::json ->> 0)::integer AS number, line
FROM transactions, string_to_table(rtrim(history, E'\n'), E'\n') AS line
UNION ALL
SELECT sequence, number, line
FROM history_overflow;

-- For people: SELECT * FROM history WHERE sequence = 41 ORDER BY number;
CREATE VIEW history AS
SELECT sequence, number,
       timestamptz 'epoch' + (entry ->> 3)::bigint * interval '1 microsecond' AS at,
       label AS "row", event, coalesce(entry ->> 2, from_state) AS from_state, to_state,
       (entry ->> 4)::integer AS attempt, (entry ->> 5)::integer AS revision, (entry ->> 6)::integer AS delivery,
       entry -> 7 AS detail
FROM history_lines
CROSS JOIN CAST(line AS jsonb) AS entry
JOIN (VALUES
    ('1',  NULL,                                'EV_PUBLISH_REQUESTED',            'NEW'),
    ('2',  'NEW',                               'EV_VALIDATION_SUCCESS',           'PENDING_PUBLISH'),
    ('3',  'NEW',                               'EV_VALIDATION_FAILURE',           'FATAL_ERROR'),
    ('4',  'PENDING_PUBLISH',                   NULL,                              'MESSAGE_PUBLISHED'),
    ('5',  'PENDING_PUBLISH',                   'EV_MESSAGE_SENT_TO_BROKER_FAIL',  'RETRYABLE_FAILURE'),
    ('6',  'MESSAGE_PUBLISHED',                 'EV_RESPONSE_RECEIVED',            'PROCESSING_RESPONSE'),
    ('7',  'MESSAGE_PUBLISHED',                 'EV_RESPONSE_TIMEOUT',             'RETRYABLE_FAILURE'),
    ('8',  'PROCESSING_RESPONSE',               'EV_PROCESS_RESPONSE_SUCCESS',     'COMPLETED_SUCCESS'),
    ('9',  'PROCESSING_RESPONSE',               'EV_PROCESS_RESPONSE_SUCCESS',     'COMPLETED_SUCCESS_CORRECTED'),
    ('10', 'PROCESSING_RESPONSE',               'EV_PROCESS_RESPONSE_ERROR_RETRY', 'RETRYABLE_FAILURE'),
    ('11', 'PROCESSING_RESPONSE',               'EV_PROCESS_RESPONSE_ERROR_FATAL', 'MAX_RETRIES_REACHED'),
    ('12', 'RETRYABLE_FAILURE',                 NULL,                              'PENDING_RETRY_PUBLISH'),
    ('13', 'RETRYABLE_FAILURE',                 NULL,                              'MAX_RETRIES_REACHED'),
    ('14', 'PENDING_RETRY_PUBLISH',             'EV_RETRY_TIMER_EXPIRED',          'PENDING_PUBLISH'),
    ('15', 'MAX_RETRIES_REACHED',               'EV_MANUAL_CORRECTION_APPLIED',    'MANUAL_CORRECTION_PENDING_PUBLISH'),
    ('16', 'MANUAL_CORRECTION_PENDING_PUBLISH', NULL,                              'PENDING_PUBLISH'),
    ('A1', NULL,                                'EV_RESPONSE_RECEIVED',            'PROCESSING_RESPONSE'),
    ('A2', NULL,                                'EV_MANUAL_DISCARD',               'DISCARDED'),
    ('A3', NULL,                                'EV_SUPERSEDED',                   'DISCARDED')
) AS machine (label, from_state, event, to_state) ON label = entry ->> 1;
