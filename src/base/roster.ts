interface Seat<T> {
  readonly member: T;
  older: Seat<T> | undefined;
  newer: Seat<T> | undefined;
}

/**
 * What is in flight, oldest first. A Set would do, but it is slow to create for one member, and when members come and
 * go in a long-lived one, V8 keeps its discarded tables until a full collection: every request would be copied into the
 * old heap.
 */
export class Roster<T> {
  size = 0;
  #newest: Seat<T> | undefined;

  /** Returns a function that removes `member`. */
  add(member: T): () => void {
    let seat: Seat<T> | undefined = { member, older: this.#newest, newer: undefined };
    if (this.#newest) this.#newest.newer = seat;
    this.#newest = seat;
    this.size++;
    return () => {
      if (seat) this.#remove(seat);
      seat = undefined;
    };
  }

  members(): T[] {
    const members: T[] = [];
    for (let seat = this.#newest; seat; seat = seat.older) members.push(seat.member);
    return members.reverse();
  }

  #remove(seat: Seat<T>): void {
    const { older, newer } = seat;
    if (older) older.newer = newer;
    if (newer) newer.older = older;
    else this.#newest = older;
    // A dead seat in the old heap would otherwise keep its neighbours alive.
    seat.older = undefined;
    seat.newer = undefined;
    this.size--;
  }
}
