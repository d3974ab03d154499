import './state.css';
import { type ReactNode, useCallback, useEffect, useId } from 'react';
import { stringifyJson } from '../../../src/data/json-text.ts';
import { type Shelf, stateApi, tenantsApi } from '../api/operations.ts';
import { useResource } from '../api/use-resource.ts';
import { links, navigate, useRoute } from '../app/route.ts';
import { useMay } from '../app/session.ts';
import { Badge } from '../components/badges.tsx';
import { Button } from '../components/button.tsx';
import { confirm } from '../components/confirm.tsx';
import { DialogButton } from '../components/dialog-button.tsx';
import { TimeAgo } from '../components/format.tsx';
import { Pager, usePaging } from '../components/pager.tsx';
import { SideList } from '../components/side-list.tsx';
import { Empty, Loaded } from '../components/states.tsx';
import { TextFilter } from '../components/text-filter.tsx';
import { toast } from '../components/toast.tsx';
import { EntryDialog } from './entry-dialog.tsx';

const REFRESH_MS = 10_000;
const CHARACTERS_SHOWN = 200;

export function StatePage(): ReactNode {
  const { query } = useRoute();
  const tenant = query.get('tenant') ?? '';
  const mayListTenants = useMay('administer');
  const tenants = useResource(
    useCallback(async () => (mayListTenants ? (await tenantsApi.list()).tenants : []), [mayListTenants]),
  );
  const shelves = useResource(
    useCallback(() => stateApi.namespaces(tenant), [tenant]),
    REFRESH_MS,
  );
  const listId = useId();
  const shelf = { tenant, namespace: query.get('namespace') ?? shelves.data?.namespaces[0]?.namespace ?? '' };
  const show = (namespace: string): void => {
    navigate(links.state({ tenant, namespace }));
    shelves.reload();
  };

  return (
    <div className="page fixed">
      <title>State · API Bridge</title>
      <header className="page-header state-header">
        <h1>State</h1>
        <span className="hint spacer">
          What state steps keep for {tenant ? `the tenant ${tenant}` : 'the runs with no tenant'}.
        </span>
        <TextFilter
          label="Tenant"
          list={listId}
          value={tenant}
          onChange={(id) => navigate(links.state({ tenant: id }))}
        />
        <datalist id={listId}>
          {tenants.data?.map(({ id }) => (
            <option key={id} value={id} />
          ))}
        </datalist>
        <DialogButton
          tone="primary"
          icon="plus"
          dialog={(close) => <EntryDialog shelf={shelf} onSaved={show} onClose={close} />}
        >
          Set an entry
        </DialogButton>
      </header>
      <Loaded resource={shelves}>
        {({ namespaces }) =>
          namespaces.length === 0 ? (
            <Empty icon="database" title="No entries">
              A <code>state</code> step keeps a value, such as how far a sync has come. Each tenant has its own.
            </Empty>
          ) : (
            <div className="split">
              <SideList
                label="Namespaces"
                current={shelf.namespace}
                items={namespaces.map(({ namespace, entries }) => ({
                  name: namespace,
                  link: links.state({ tenant, namespace }),
                  note: <Badge>{entries.toLocaleString('en')}</Badge>,
                }))}
              />
              <Entries {...shelf} asOf={namespaces} onChange={shelves.reload} />
            </div>
          )
        }
      </Loaded>
    </div>
  );
}

/** They are read again whenever `asOf` is a new object. */
function Entries({ tenant, namespace, asOf, onChange }: Shelf & { asOf: object; onChange(): void }): ReactNode {
  const shelf = { tenant, namespace };
  const paging = usePaging(JSON.stringify(shelf));
  const { cursor } = paging;
  const page = useResource(
    useCallback(() => stateApi.list({ tenant, namespace }, cursor), [tenant, namespace, cursor]),
  );
  const { reload } = page;
  // biome-ignore lint/correctness/useExhaustiveDependencies: `asOf` is there to run the effect again.
  useEffect(reload, [reload, asOf]);

  const remove = async (key: string): Promise<void> => {
    const body = 'The next run that reads it gets its default. A sync may then start from the beginning.';
    if (!(await confirm({ title: `Delete ${key}?`, body, action: 'Delete' }))) return;
    await stateApi.delete(shelf, key);
    toast(`Deleted ${key}`);
    onChange();
  };

  return (
    <section className="card pane" aria-label="Entries">
      <Loaded resource={page}>
        {({ entries, next }) => (
          <>
            <div className="scroll">
              <table className="table state-entries">
                <thead>
                  <tr>
                    {['Key', 'Value', 'Changed', 'Expires'].map((heading) => (
                      <th key={heading}>{heading}</th>
                    ))}
                    <th aria-label="Actions" />
                  </tr>
                </thead>
                <tbody>
                  {entries.map((entry) => (
                    <tr key={entry.key}>
                      <td>
                        <strong className="truncate" title={entry.key}>
                          {entry.key}
                        </strong>
                      </td>
                      <td>
                        <code className="truncate">{stringifyJson(entry.value).slice(0, CHARACTERS_SHOWN)}</code>
                      </td>
                      <td className="hint">
                        <TimeAgo time={entry.updatedAt} />
                      </td>
                      <td className="hint">{entry.expiresAt ? <TimeAgo time={entry.expiresAt} isDue /> : 'Never'}</td>
                      <td>
                        <div className="row row-actions">
                          <DialogButton
                            icon="pencil"
                            label={`Change ${entry.key}`}
                            dialog={(close) => (
                              <EntryDialog shelf={shelf} entry={entry} onSaved={onChange} onClose={close} />
                            )}
                          />
                          <Button icon="trash" label={`Delete ${entry.key}`} onClick={() => remove(entry.key)} />
                        </div>
                      </td>
                    </tr>
                  ))}
                </tbody>
              </table>
            </div>
            <Pager paging={paging} next={next} />
          </>
        )}
      </Loaded>
    </section>
  );
}
