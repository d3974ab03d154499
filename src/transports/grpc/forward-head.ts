// How the adapter asks whether a body is wanted before it reads one, as `Expect: 100-continue` does in HTTP.

/** Request metadata of `Forward`: the call without its body, as protobuf. The message follows once it is asked for. */
export const FORWARD_HEAD = 'bridge-head-bin';
/** Response metadata that asks for the message. It says whether the caller is a stranger. */
export const GO_AHEAD = 'bridge-go-ahead';

export type GoAhead = 'stranger' | 'known';
