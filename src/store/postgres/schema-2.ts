const asMilliseconds = (time: string): string => `(extract(epoch from ${time}) * 1000)::float8`;
/** PostgreSQL's JSON operators refuse some escapes, such as that of a NUL, wherever in the text they are. */
const asJson = (text: string): string => String.raw`regexp_replace(${text}, '\\u[0-9a-fA-F]{4}', '\\u0020', 'g')::json`;

/** The functions that statements for both databases call: see `Sql`. */
const functions = `
  create function api_bridge.now_ms() returns float8 language sql stable as
    $$ select date_part('epoch', statement_timestamp()) * 1000 $$;
  create function api_bridge.notify(channel text, payload text) returns void language sql as
    $$ select pg_notify(channel, payload) $$;
  create function api_bridge.next_position() returns bigint language sql as
    $$ select nextval('api_bridge.run_positions') $$;
`;

/** sqlite/schema.ts has the same tables but for `leases`, and says what their columns mean. */
const runs = `
  create table api_bridge.leases (
    id uuid primary key,
    beat_at timestamptz not null default now(),
    batch bigint not null default 0,
    answer text
  );

  create table api_bridge.runs (
    id uuid primary key,
    workflow text not null,
    version integer not null,
    caller text,
    owner text not null,
    lane text not null,
    background boolean not null,
    key text,
    request text,
    tenant text,
    state text not null,
    attempt integer not null default 1,
    revision integer not null default 0,
    position bigint,
    has_begun boolean not null default true,
    started_at float8 not null,
    ended_at float8,
    due_at float8,
    lease uuid,
    ticket bigint,
    cancel_asked boolean not null default false,
    attention boolean not null default false,
    wrote boolean not null default false,
    delivery text,
    delivery_lease uuid,
    delivery_ticket bigint,
    code text,
    ending text,
    result text,
    input text
  );

  insert into api_bridge.runs (
    id, workflow, version, caller, owner, lane, background, state, attempt, position, has_begun,
    started_at, ended_at, attention, wrote, code, ending, result, input
  )
  select id, workflow, version, caller, owner, lane, true,
    case state when 'running' then 'interrupted' else state end, attempt, position, state <> 'queued',
    ${asMilliseconds('started_at')},
    case when state <> 'queued' then ${asMilliseconds('coalesce(ended_at, now())')} end,
    state in ('running', 'interrupted')
      or exists (select from json_array_elements(parsed -> 'uncertain'))
      or exists (select from json_array_elements(parsed -> 'compensations') each where each ->> 'state' <> 'completed'),
    true, parsed -> 'error' ->> 'code', ending, result, input
  from api_bridge.background_runs, lateral (select ${asJson('ending')} as parsed) as parsing;

  -- Under another name, runs are out of reach of an older instance that was frozen or cut off during the upgrade.
  drop table api_bridge.background_runs;

  create unique index on api_bridge.runs (key) where key is not null;
  create index on api_bridge.runs (position) where state = 'queued';
  create index on api_bridge.runs (started_at);
  create index on api_bridge.runs (workflow, started_at);
  create index on api_bridge.runs (owner, started_at);
  create index on api_bridge.runs (tenant, started_at) where tenant is not null;
  create index on api_bridge.runs (caller, started_at);
  create index on api_bridge.runs (state, started_at) where state <> 'completed';
  create index on api_bridge.runs (code, started_at) where code is not null;
  create index on api_bridge.runs (started_at) where attention;
  create index on api_bridge.runs (started_at, id) where state in ('failed', 'cancelled') and not wrote and not attention;
  create index on api_bridge.runs (request, delivery, started_at) where delivery is not null;
  create index on api_bridge.runs (due_at) where due_at is not null;
  create index on api_bridge.runs (delivery_lease) where delivery = 'held';

  create table api_bridge.journal (
    run uuid not null,
    position bigint not null,
    data bytea not null,
    primary key (run, position)
  );

  -- Unlike a foreign key, this costs nothing when a journal is written.
  create function api_bridge.delete_journals() returns trigger language plpgsql as $$
    begin
      delete from api_bridge.journal where run = any(array(select id from deleted));
      return null;
    end $$;
  create trigger delete_journals after delete on api_bridge.runs referencing old table as deleted
    for each statement execute function api_bridge.delete_journals();
`;

/** The tasks of schema 1 ended with their instances, which have all stopped. */
const tasks = `
  drop table api_bridge.tasks;
  create table api_bridge.tasks (
    id uuid primary key,
    queue text,
    run uuid,
    instance uuid not null,
    ticket bigint not null,
    offered_at float8,
    due_at float8,
    holder text,
    lease_ms float8,
    lease_end float8 not null default 9e15,
    polls integer not null default 0,
    ended_at float8,
    verdict text,
    progress text,
    outcome text,
    logs text,
    payload text
  );
  create index on api_bridge.tasks (queue, due_at) where due_at is not null;
  create index on api_bridge.tasks (ended_at);
  create index on api_bridge.tasks (run) where run is not null and holder is not null and ended_at is null;

  create table api_bridge.task_polls (queue text primary key, polled_at float8 not null);

  create table api_bridge.task_clock (id integer primary key, ticked_at float8 not null);
  insert into api_bridge.task_clock values (1, 0);
`;

const signals = `
  create table api_bridge.signals (
    key text not null,
    id text not null,
    stored_at float8 not null,
    waiter text,
    run uuid,
    tenant text,
    value text,
    primary key (key, id)
  );
  create index signals_by_tenant on api_bridge.signals (tenant) where tenant is not null;
  create index signals_by_age on api_bridge.signals (stored_at);
  create index signals_with_value on api_bridge.signals (key, stored_at) where value is not null;
  create index signals_taken on api_bridge.signals (stored_at) where value is not null and run is not null;

  create table api_bridge.waiters (
    id text primary key,
    run uuid not null,
    key text not null,
    state text not null,
    since float8 not null,
    until float8,
    round integer not null,
    undoable boolean not null,
    label text not null
  );
  create index waiters_by_key on api_bridge.waiters (key, since);
  create index waiters_by_run on api_bridge.waiters (run);
  create index waiters_by_age on api_bridge.waiters (since);
  create index waiters_with_news on api_bridge.waiters (state) where state in ('ready', 'late');
`;

const workflowState = `
  create table api_bridge.state_entries (
    tenant text not null default '',
    namespace text not null,
    key text collate "C" not null,
    updated_at float8 not null,
    expires_at float8,
    value text not null,
    primary key (tenant, namespace, key)
  );
  create index on api_bridge.state_entries (expires_at) where expires_at is not null;

  create table api_bridge.state_changes (id text primary key, run uuid not null, made_at float8 not null);
  create index on api_bridge.state_changes (made_at);
`;

const schedules = `
  create table api_bridge.schedules (
    tenant text not null default '',
    workflow text not null,
    revision integer not null,
    timing text not null,
    done_until float8 not null,
    paused boolean not null,
    run uuid,
    reruns integer not null,
    owed_tick float8,
    skipped integer not null,
    primary key (tenant, workflow)
  );
`;

const turns = `
  create table api_bridge.turns (
    key text not null,
    run uuid not null,
    state text not null,
    position bigint not null,
    primary key (key, run)
  );
  create unique index turns_had on api_bridge.turns (key) where state in ('granted', 'held');
  create index turns_in_line on api_bridge.turns (key, position) where state in ('waiting', 'returning');
  create index turns_granted on api_bridge.turns (run) where state = 'granted';
  create index turns_by_run on api_bridge.turns (run);
`;

const stateAndTraces = `
  create table api_bridge.tenants (
    id text primary key,
    life text not null,
    revision integer not null,
    removed_at float8,
    settings text not null
  );
  create table api_bridge.key_check (id integer primary key, sealed text not null);

  alter table api_bridge.state add tenant text;
  create index on api_bridge.state (tenant) where tenant is not null;
  alter table api_bridge.state alter expires_at type float8 using ${asMilliseconds('expires_at')};

  alter table api_bridge.traces add caller text, add tenant text, add code text, add started_at float8;
  update api_bridge.traces set (caller, code, started_at) = (
    select substring((parsed -> 'caller')::text from '^"(.*)"$'), parsed -> 'error' ->> 'code', (parsed ->> 'startedAt')::float8
    from (select ${asJson('trace')} as parsed) as parsing
  );
  alter table api_bridge.traces alter started_at set not null;
`;

export const schema2 = functions + runs + tasks + signals + workflowState + schedules + turns + stateAndTraces;
