import './tenants.css';
import { type ReactNode, useState } from 'react';
import { tenantsApi } from '../api/operations.ts';
import { useResource } from '../api/use-resource.ts';
import { links, navigate, useRoute } from '../app/route.ts';
import { Badge } from '../components/badges.tsx';
import { DialogButton } from '../components/dialog-button.tsx';
import { TextField } from '../components/fields.tsx';
import { FormDialog } from '../components/form-dialog.tsx';
import { SearchField } from '../components/search-field.tsx';
import { SideList } from '../components/side-list.tsx';
import { Empty, Loaded } from '../components/states.tsx';
import { TenantDetail } from './tenant-detail.tsx';

const REFRESH_MS = 10_000;

export function TenantsPage(): ReactNode {
  const [, chosen] = useRoute().segments;
  const list = useResource(tenantsApi.list, REFRESH_MS);
  const [search, setSearch] = useState('');
  return (
    <div className="page fixed">
      <title>Tenants · API Bridge</title>
      <header className="page-header">
        <h1>Tenants</h1>
        {list.data && <Badge>{list.data.tenants.length.toLocaleString('en')}</Badge>}
        <span className="spacer" />
        <SearchField label="Search tenants" value={search} onChange={setSearch} />
        <DialogButton
          tone="primary"
          icon="plus"
          dialog={(close) => <AddDialog onAdded={list.reload} onClose={close} />}
        >
          New tenant
        </DialogButton>
      </header>
      <Loaded resource={list}>
        {({ tenants, connections }) => {
          const matching = tenants.filter(({ id }) => id.toLowerCase().includes(search.trim().toLowerCase()));
          const id = chosen ?? matching[0]?.id;
          if (id === undefined) {
            return (
              <Empty icon="people" title={tenants.length > 0 ? 'No tenant matches' : 'No tenants yet'}>
                One workflow can serve many customers, each with its own host, credentials and state.
              </Empty>
            );
          }
          const items = matching.map((tenant) => ({
            name: tenant.id,
            link: links.tenants(tenant.id),
            note: tenant.removing ? (
              <Badge tone="warning">removing</Badge>
            ) : (
              tenant.source === 'configuration' && <Badge>file</Badge>
            ),
          }));
          return (
            <div className="split">
              <SideList label="Tenants" items={items} current={id} />
              <TenantDetail key={id} id={id} connections={connections} onRemoved={list.reload} />
            </div>
          );
        }}
      </Loaded>
    </div>
  );
}

function AddDialog({ onAdded, onClose }: { onAdded(): void; onClose(): void }): ReactNode {
  const [id, setId] = useState('');
  const add = async (): Promise<void> => {
    await tenantsApi.add(id.trim());
    onAdded();
    navigate(links.tenants(id.trim()));
  };
  return (
    <FormDialog title="New tenant" action="Add" onSubmit={add} onClose={onClose}>
      <TextField
        label="Id"
        hint="Letters, digits, _, - and dots. Its connections come next."
        required
        value={id}
        onChange={setId}
      />
    </FormDialog>
  );
}
