import { type ReactNode, useCallback } from 'react';
import type { TenantView } from '../../../src/service/tenant-service.ts';
import type { TenantPatch } from '../../../src/tenants/patch-settings.ts';
import { tenantsApi } from '../api/operations.ts';
import { useResource } from '../api/use-resource.ts';
import { links, navigate } from '../app/route.ts';
import { Badge } from '../components/badges.tsx';
import { Button } from '../components/button.tsx';
import { confirm } from '../components/confirm.tsx';
import { DialogButton } from '../components/dialog-button.tsx';
import { Loaded, Notice } from '../components/states.tsx';
import { toast } from '../components/toast.tsx';
import { JsonTree } from '../trace/json-tree.tsx';
import { ConnectionDialog, SecretDialog, ValuesDialog } from './setting-dialogs.tsx';

interface Props {
  id: string;
  /** The names of the connections that are `perTenant`. */
  connections: string[];
  onRemoved(): void;
}

export function TenantDetail({ id, connections, onRemoved }: Props): ReactNode {
  const resource = useResource(useCallback(() => tenantsApi.get(id), [id]));
  const isChangeable = resource.data?.source === 'api' && !resource.data.removing;
  const change = async (patch: TenantPatch): Promise<void> => {
    await tenantsApi.change(id, patch);
    toast(`Changed ${id}`);
    resource.reload();
  };
  const remove = async (): Promise<void> => {
    const body =
      'Its runs are cancelled, and undo their writes. Then its settings, runs, state and tokens are erased for good.';
    if (!(await confirm({ title: `Remove ${id}?`, body, action: 'Remove' }))) return;
    const { status } = await tenantsApi.remove(id);
    toast(status === 202 ? `${id} is erased once its runs have ended` : `Removed ${id}`);
    onRemoved();
    navigate(links.tenants());
  };
  return (
    <section className="card pane tenant" aria-label={`Tenant ${id}`}>
      <header className="pane-header">
        <h2 className="truncate spacer">{id}</h2>
        <a className="button" data-tone="quiet" href={links.runs({ tenant: id })}>
          Its runs
        </a>
        <a className="button" data-tone="quiet" href={links.state({ tenant: id })}>
          Its state
        </a>
        {isChangeable && <Button icon="trash" label={`Remove ${id}`} onClick={remove} />}
      </header>
      <Loaded resource={resource}>
        {(tenant) => (
          <div className="scroll padded stack">
            {tenant.source === 'configuration' && (
              <Notice tone="info">This tenant is in the configuration, and is changed there.</Notice>
            )}
            <Connections tenant={tenant} names={connections} change={isChangeable ? change : undefined} />
            <Secrets tenant={tenant} change={isChangeable ? change : undefined} />
            <div className="row settings-heading">
              <h3 className="spacer">Values</h3>
              {isChangeable && (
                <DialogButton
                  dialog={(close) => <ValuesDialog values={tenant.values} change={change} onClose={close} />}
                >
                  Change the values
                </DialogButton>
              )}
            </div>
            {Object.keys(tenant.values).length > 0 ? <JsonTree value={tenant.values} /> : <p className="hint">None</p>}
          </div>
        )}
      </Loaded>
    </section>
  );
}

interface PartProps {
  tenant: TenantView;
  /** Undefined if it is read-only. */
  change: ((patch: TenantPatch) => Promise<void>) | undefined;
}

function RemoveButton({ name, onRemove }: { name: string; onRemove(): Promise<void> }): ReactNode {
  const question = {
    title: `Remove ${name}?`,
    body: 'Steps that use it fail until it is set again.',
    action: 'Remove',
  };
  return <Button icon="trash" label={`Remove ${name}`} onClick={async () => (await confirm(question)) && onRemove()} />;
}

function Connections({ tenant, names, change }: PartProps & { names: string[] }): ReactNode {
  const own = new Map(Object.entries(tenant.connections));
  const all = [...new Set([...names, ...own.keys()])];
  return (
    <>
      <h3 className="row settings-heading">Connections</h3>
      {all.length === 0 && <p className="hint">No connection of the configuration is perTenant.</p>}
      <ul className="settings">
        {all.map((name) => {
          const connection = own.get(name);
          const { auth, headers = [], tls = [] } = connection ?? {};
          return (
            <li key={name} className="row">
              <strong>{name}</strong>
              {connection ? (
                <code className="truncate">{connection.baseUrl}</code>
              ) : (
                <span className="hint">Not set up</span>
              )}
              <span className="spacer" />
              {auth && <Badge tone="good">{auth.type} is set</Badge>}
              {[...headers, ...tls.map((setting) => `tls.${setting}`)].map((setting) => (
                <Badge key={setting}>{setting}</Badge>
              ))}
              {change && (
                <DialogButton
                  icon={connection ? 'pencil' : 'plus'}
                  label={`Set up ${name}`}
                  dialog={(close) => (
                    <ConnectionDialog name={name} connection={connection} change={change} onClose={close} />
                  )}
                />
              )}
              {change && connection && (
                <RemoveButton name={name} onRemove={() => change({ connections: { [name]: null } })} />
              )}
            </li>
          );
        })}
      </ul>
    </>
  );
}

function Secrets({ tenant: { secrets }, change }: PartProps): ReactNode {
  return (
    <>
      <div className="row settings-heading">
        <h3 className="spacer">Secrets</h3>
        {change && (
          <DialogButton dialog={(close) => <SecretDialog change={change} onClose={close} />}>Add a secret</DialogButton>
        )}
      </div>
      {secrets.length === 0 && <p className="hint">None</p>}
      <ul className="settings">
        {secrets.map((name) => (
          <li key={name} className="row">
            <strong>{name}</strong>
            <span className="hint spacer">Set. It cannot be read here.</span>
            {change && (
              <>
                <DialogButton
                  icon="pencil"
                  label={`Replace ${name}`}
                  dialog={(close) => <SecretDialog name={name} change={change} onClose={close} />}
                />
                <RemoveButton name={name} onRemove={() => change({ secrets: { [name]: null } })} />
              </>
            )}
          </li>
        ))}
      </ul>
    </>
  );
}
