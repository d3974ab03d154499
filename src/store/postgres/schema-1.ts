/** As first released. A new database passes through it too, so that there is one way to reach each schema. */
export const schema1 = `
  create table api_bridge.versions (
    name text not null,
    version integer not null,
    author text,
    saved_at timestamptz not null,
    source text not null,
    summary text not null,
    primary key (name, version)
  );
  create table api_bridge.heads (
    name text primary key,
    version integer not null,
    state text not null,
    revision bigint not null unique,
    foreign key (name, version) references api_bridge.versions
  );
  create table api_bridge.state (
    key_hash bytea primary key,
    value text not null,
    expires_at timestamptz
  );
  create index on api_bridge.state (expires_at);
  create unlogged table api_bridge.traces (
    position bigint generated always as identity primary key,
    id text not null,
    workflow text not null,
    state text not null,
    trace text not null
  );
  create index on api_bridge.traces using hash (id);
  create table api_bridge.instances (
    id uuid primary key,
    beat_at timestamptz not null default now(),
    steady_since timestamptz not null default now()
  );

  create sequence api_bridge.run_positions;

  create table api_bridge.background_runs (
    id uuid primary key,
    workflow text not null,
    version integer not null,
    caller text,
    owner text not null,
    lane text not null,
    state text not null default 'queued',
    attempt integer not null default 1,
    position bigint not null default nextval('api_bridge.run_positions'),
    started_at timestamptz not null default now(),
    ended_at timestamptz,
    instance uuid,
    claim bigint,
    cancel_asked boolean not null default false,
    input text,
    ending text,
    result text
  );

  create index on api_bridge.background_runs (position) where state = 'queued';
  create index on api_bridge.background_runs (instance)
    where instance is not null and state in ('queued', 'running', 'interrupted');
  create index on api_bridge.background_runs (started_at) where state not in ('queued', 'completed');
  create index on api_bridge.background_runs (started_at);
  create index on api_bridge.background_runs (workflow, started_at);
  create index on api_bridge.background_runs (owner, started_at);
  create index on api_bridge.background_runs (ended_at) where ended_at is not null;

  create table api_bridge.tasks (
    id uuid primary key,
    queue text,
    instance uuid not null,
    due_at timestamptz,
    holder text,
    lease_end timestamptz not null default 'infinity',
    polls integer not null default 0,
    ended_at timestamptz,
    payload text,
    progress text,
    outcome text
  );

  create index on api_bridge.tasks (queue, due_at) where due_at is not null;
  create index on api_bridge.tasks (ended_at);
`;
