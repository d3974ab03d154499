import { ANNOUNCE_QUEUED, AS_PUT_BACK, QUEUE_LENGTH, QUEUE_SPAN, QUEUED_CHANNEL } from '../runs/run-rows.ts';

const NEW_RUN = 'id, workflow, version, caller, owner, lane, background, key, request, tenant';
const NEW_RUN_TYPES =
  'id uuid, workflow text, version integer, caller text, owner text, lane text, background boolean, key text, request text, tenant text';
const ENDING = 'state, attention, wrote, code, ending';
const OUTCOME = `${ENDING}, result`;
const OUTCOME_TYPES = 'state text, attention boolean, wrote boolean, code text, ending text, result integer[]';

const of = (row: string, columns: string): string => columns.replace(/\w+/g, `${row}.$&`);
/** The text that a `Span` stands for. */
const textAt = (span: string): string => `convert_from(substr(bytes, ${span}[1] + 1, ${span}[2]), 'UTF8')`;

/**
 * Applies a `Batch` in one round trip, and gives its `Unapplied` as JSON: '' if there is none, and null if the lease
 * has ended. sqlite/commit-batch.ts does the same for SQLite. It is part of schema 3, so a change to it, or to the
 * statements that it takes from run-rows.ts, needs a migration that replaces it.
 *
 * Each connection plans these statements once, often while the tables are still empty. The settings make it look rows
 * up by their keys all the same. No statement joins a table, since such a plan can read all of it.
 */
export const commitBatchFunction = `
  create or replace function api_bridge.commit_batch(my_lease uuid, batch_number bigint, changes jsonb, bytes bytea) returns text
  language plpgsql
  set plan_cache_mode = force_generic_plan set jit = off
  set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off
  as $$
  declare
    last_batch bigint;
    reply text;
    existing uuid[] := '{}';
    unqueued uuid[] := '{}';
    outcomes jsonb;
    finishing uuid[];
    erasing uuid[];
    erased uuid[];
    queued bigint;
    is_counted boolean := false;
    item record;
  begin
    -- The lock makes a takeover, and another copy of this batch, wait until this one is committed.
    select batch, answer into last_batch, reply from api_bridge.leases where id = my_lease for no key update;
    if not found then return null; end if;
    if last_batch >= batch_number then
      update api_bridge.leases set beat_at = clock_timestamp() where id = my_lease;
      return reply;
    end if;

    if changes ? 'begun' then
      with asked as (
        select * from jsonb_to_recordset(changes -> 'begun')
          as (${NEW_RUN_TYPES}, started_at float8, holds_delivery boolean, input integer[])
      ), inserted as (
        insert into api_bridge.runs (${NEW_RUN}, state, started_at, lease, delivery, delivery_lease, input)
        select ${NEW_RUN}, 'running', started_at, my_lease,
          case when holds_delivery then 'held' end, case when holds_delivery then my_lease end, ${textAt('input')}
        -- In one order on all instances, so that two batches with the same keys do not wait for each other.
        from asked order by key collate "C", id
        on conflict do nothing returning id
      )
      select array(select id from asked where id not in (select id from inserted)) into existing;
    end if;

    if changes ? 'dropped' then
      for item in
        select id, array_agg(position) as positions
        from jsonb_to_recordset(changes -> 'dropped') as (id uuid, position bigint) where id <> all(existing) group by id
      loop
        delete from api_bridge.journal where run = item.id and position = any(item.positions);
      end loop;
    end if;

    if changes ? 'written' then
      insert into api_bridge.journal (run, position, data)
      select id, position, substr(bytes, start + 1, length)
      from jsonb_to_recordset(changes -> 'written') as (id uuid, position bigint, start integer, length integer)
      where id <> all(existing);
    end if;

    if changes ? 'finished' then
      outcomes := changes -> 'finished';
      select array_agg(id), array_agg(id) filter (where erases) into finishing, erasing
      from jsonb_to_recordset(outcomes) as (id uuid, erases boolean);
      -- One statement for all, since each prepares every index of the table anew.
      with ended as (
        update api_bridge.runs set
          (${OUTCOME}, input) = (
            select state, attention, wrote or runs.wrote, code, ending, ${textAt('result')}, case when not erases then input end
            from jsonb_to_record(outcomes -> (array_position(finishing, runs.id) - 1)) as (${OUTCOME_TYPES}, erases boolean)
          ),
          ended_at = api_bridge.now_ms(), revision = revision + 1, lease = null
        where id = any(finishing) and lease = my_lease and id <> all(existing)
        returning id
      )
      select array(select id from ended where id = any(erasing)) into erased;
      delete from api_bridge.journal where run = any(erased);
    end if;

    if changes ? 'released' then
      for item in
        update api_bridge.runs set ${AS_PUT_BACK}
        where id = any(array(select jsonb_array_elements_text(changes -> 'released')::uuid))
          and lease = my_lease and id <> all(existing)
        returning ${ANNOUNCE_QUEUED}
      loop end loop;
    end if;

    if changes ? 'putAway' then
      for item in
        select * from jsonb_to_recordset(changes -> 'putAway') as (id uuid, due_at float8, result integer[])
        where id <> all(existing)
      loop
        -- A run that someone has just asked to cancel is due at once.
        update api_bridge.runs set
          state = 'waiting', lease = null, due_at = case when cancel_asked then 1 else item.due_at end,
          result = ${textAt('item.result')}
        where id = item.id and lease = my_lease;
      end loop;
    end if;

    if changes ? 'added' then
      queued := ${QUEUE_SPAN};
      for item in
        select * from jsonb_to_recordset(changes -> 'added') as (${NEW_RUN_TYPES}, most_queued float8, input integer[])
      loop
        if queued >= item.most_queued and not is_counted then
          queued := ${QUEUE_LENGTH};
          is_counted := true;
        end if;
        if queued < item.most_queued then
          insert into api_bridge.runs (${NEW_RUN}, state, position, has_begun, started_at, input)
          values (${of('item', NEW_RUN)}, 'queued', api_bridge.next_position(), false, api_bridge.now_ms(), ${textAt('item.input')})
          on conflict do nothing;
          if found then
            queued := queued + 1;
            perform pg_notify('${QUEUED_CHANNEL}', item.lane);
          else
            existing := existing || item.id;
          end if;
        elsif exists (select from api_bridge.runs where id = item.id)
          or exists (select from api_bridge.runs where key = item.key) then
          existing := existing || item.id;
        else
          unqueued := unqueued || item.id;
        end if;
      end loop;
    end if;

    if changes ? 'kept' then
      insert into api_bridge.runs (${NEW_RUN}, ${OUTCOME}, started_at, ended_at, revision)
      select ${NEW_RUN}, ${ENDING}, ${textAt('result')}, started_at, api_bridge.now_ms(), 1
      from jsonb_to_recordset(changes -> 'kept') as (${NEW_RUN_TYPES}, ${OUTCOME_TYPES}, started_at float8)
      on conflict (id) do update set
        (${NEW_RUN}, ${OUTCOME}, started_at, ended_at) = (${of('excluded', `${NEW_RUN}, ${OUTCOME}, started_at, ended_at`)}),
        revision = runs.revision + 1
      where runs.ended_at is not null and runs.input is null;
    end if;

    if changes ? 'deliveries' then
      for item in select * from jsonb_to_recordset(changes -> 'deliveries') as (id uuid, state text) loop
        -- Put like this, the condition fits no index but the primary key.
        update api_bridge.runs set delivery = item.state, delivery_lease = null
        where id = item.id and coalesce(delivery, '') <> '' and (item.state = 'settled' or delivery_lease = my_lease);
      end loop;
    end if;

    reply := case when existing = '{}' and unqueued = '{}' then ''
      else json_build_object('exists', existing, 'full', unqueued)::text end;
    update api_bridge.leases set beat_at = clock_timestamp(), batch = batch_number, answer = reply where id = my_lease;
    return reply;
  end $$;
`;
