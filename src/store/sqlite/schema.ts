/** Marks the file as ours: "ABrg". */
export const APPLICATION_ID = 0x41427267;
/** The format of the data folder that brought this schema. */
export const SCHEMA_VERSION = 2;

/** postgres/schema-2.ts has the same tables. Large columns come last, so that reading the others need not pass them. */
export const schema = `
  pragma application_id = ${APPLICATION_ID};
  pragma user_version = ${SCHEMA_VERSION};

  create table state (key_hash blob primary key, expires_at real, tenant text, value text not null);
  create index state_by_tenant on state (tenant) where tenant is not null;
  create index state_by_expiry on state (expires_at);

  -- tenants/tenant-store.ts says what these columns mean.
  create table tenants (id text primary key, life text not null, revision integer not null, removed_at real, settings text not null);

  -- Something sealed under the store's key, by which another key is recognised.
  create table key_check (id integer primary key, sealed text not null);

  create table runs (
    id text primary key,
    workflow text not null,
    version integer not null,
    caller text,
    owner text not null,
    lane text not null,
    background integer not null,
    key text,
    request text,
    tenant text,
    state text not null,
    attempt integer not null default 1,
    revision integer not null default 0,
    position integer,                        -- in the queue
    has_begun integer not null default true, -- this attempt has been claimed
    started_at real not null,
    ended_at real,
    due_at real,                             -- while it is waiting
    lease text,                              -- of the instance that is running it
    ticket integer,                          -- of the statement by which that instance claimed it
    cancel_asked integer not null default false,
    attention integer not null default false,
    wrote integer not null default false,
    delivery text,
    delivery_lease text,                     -- of the instance that holds its message
    delivery_ticket integer,
    code text,                               -- of the error in its ending
    ending text,
    result text,
    input text
  ) strict;

  -- A run that completes is left in only the primary key and the next six.
  create index runs_by_start on runs (started_at);
  create index runs_by_workflow on runs (workflow, started_at);
  create index runs_by_owner on runs (owner, started_at);
  create index runs_by_caller on runs (caller, started_at);
  create unique index runs_by_key on runs (key) where key is not null;
  create index runs_by_tenant on runs (tenant, started_at) where tenant is not null;
  create index runs_in_queue on runs (state, position) where state = 'queued';
  create index runs_by_state on runs (state, started_at) where state <> 'completed';
  create index runs_by_code on runs (code, started_at) where code is not null;
  create index runs_for_attention on runs (started_at) where attention;
  create index runs_to_drop on runs (started_at, id) where state in ('failed', 'cancelled') and not wrote and not attention;
  create index runs_by_request on runs (request, delivery, started_at) where delivery is not null;
  create index runs_by_due on runs (due_at) where due_at is not null;
  create index runs_with_message on runs (delivery_lease) where delivery = 'held';

  create table journal (
    run text not null,
    position integer not null,
    data blob not null,
    primary key (run, position)
  ) strict;

  create trigger delete_journal after delete on runs begin
    delete from journal where run = old.id;
  end;

  create table tasks (
    id text primary key,
    queue text,
    run text,
    instance text not null, -- the last that offered or ended it
    ticket integer not null,
    offered_at real,
    due_at real,
    holder text,
    lease_ms real,
    lease_end real not null default 9e15,
    polls integer not null default 0,
    ended_at real,
    verdict text, -- outlasts the outcome
    progress text,
    outcome text,
    logs text,
    payload text
  );
  create index tasks_on_offer on tasks (queue, due_at) where due_at is not null;
  create index tasks_by_end on tasks (ended_at);
  create index tasks_held on tasks (run) where run is not null and holder is not null and ended_at is null;

  create table task_polls (queue text primary key, polled_at real not null);

  create table task_clock (id integer primary key, ticked_at real not null);
  insert into task_clock values (1, 0);

  create table signals (
    key text not null,
    id text not null,
    stored_at real not null,
    waiter text,
    run text,
    tenant text,
    value text,
    primary key (key, id)
  );
  create index signals_by_tenant on signals (tenant) where tenant is not null;
  create index signals_by_age on signals (stored_at);
  create index signals_with_value on signals (key, stored_at) where value is not null;
  create index signals_taken on signals (stored_at) where value is not null and run is not null;

  create table waiters (
    id text primary key,
    run text not null,
    key text not null,
    state text not null,
    since real not null,
    until real,
    round integer not null,
    undoable integer not null,
    label text not null
  );
  create index waiters_by_key on waiters (key, since);
  create index waiters_by_run on waiters (run);
  create index waiters_by_age on waiters (since);
  create index waiters_with_news on waiters (state) where state in ('ready', 'late');

  create table state_entries (
    tenant text not null default '', -- empty for none, here and below
    namespace text not null,
    key text not null,
    updated_at real not null,
    expires_at real,
    value text not null,
    primary key (tenant, namespace, key)
  );
  create index state_entries_by_expiry on state_entries (expires_at) where expires_at is not null;

  -- The changes that runs have made to those entries, so that none is made twice.
  create table state_changes (id text primary key, run text not null, made_at real not null);
  create index state_changes_by_age on state_changes (made_at);

  -- schedules/schedule-store.ts says what these columns mean.
  create table schedules (
    tenant text not null default '',
    workflow text not null,
    revision integer not null,
    timing text not null,
    done_until real not null,
    paused integer not null,
    run text,
    reruns integer not null,
    owed_tick real,
    skipped integer not null,
    primary key (tenant, workflow)
  );

  create table turns (
    key text not null,
    run text not null,
    state text not null,
    position integer not null, -- in the line for its key
    primary key (key, run)
  );
  create unique index turns_had on turns (key) where state in ('granted', 'held');
  create index turns_in_line on turns (key, position) where state in ('waiting', 'returning');
  create index turns_granted on turns (run) where state = 'granted';
  create index turns_by_run on turns (run);
`;
