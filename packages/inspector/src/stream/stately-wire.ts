import { createInspector, type StatelyInspectionEvent } from '@statelyai/inspect';
import type { Sighting } from './sighting.ts';

/** Turns sightings into the messages of Stately's wire format. */
export function statelyWire(send: (message: StatelyInspectionEvent) => void): (sighting: Sighting) => void {
  // The library's methods drop the parent, the root and the definition that they are given, so those are put back.
  let known: object = {};
  const inspector = createInspector({ send: (message) => send(Object.assign(message, known)) });
  return (sighting) => {
    const { sessionId, rootId, name, parent, definition } = sighting.actor;
    known =
      sighting.kind === 'actor' ? { rootId, name, parentId: parent?.sessionId, definition } : { rootId };
    if (sighting.kind === 'actor') inspector.actor(sessionId, sighting.snapshot);
    else if (sighting.kind === 'event')
      inspector.event(sessionId, sighting.type, { source: sighting.source?.sessionId });
    else inspector.snapshot(sessionId, sighting.snapshot, { event: { type: sighting.type } });
  };
}
