const RECONNECT_MS = 1_000;

/**
 * Loads Stately's inspector in a frame and, once it says that it is ready, passes the stream on to it.
 * Messages go to the viewer's origin alone, wherever the frame may have gone since. Returns what ends it.
 */
export function relay(
  frame: HTMLIFrameElement,
  viewerUrl: string,
  events: URL,
  onReady: () => void,
): () => void {
  const { origin } = new URL(viewerUrl);
  let socket: WebSocket | undefined;
  let timer: number | undefined;

  const disconnect = (): void => {
    clearTimeout(timer);
    if (!socket) return;
    socket.onclose = null;
    socket.close();
  };
  // Each connection begins with the actors that are alive, so nothing needs keeping for a viewer that reloads.
  const connect = (): void => {
    disconnect();
    socket = new WebSocket(events.href.replace(/^http/, 'ws'));
    socket.onmessage = ({ data }: MessageEvent<string>) =>
      frame.contentWindow?.postMessage(JSON.parse(data), origin);
    socket.onclose = () => (timer = window.setTimeout(connect, RECONNECT_MS));
  };
  const onMessage = (message: MessageEvent<{ type?: unknown } | undefined>): void => {
    const isFromViewer = message.source === frame.contentWindow && message.origin === origin;
    if (!isFromViewer || message.data?.type !== '@statelyai.connected') return;
    connect();
    onReady();
  };

  addEventListener('message', onMessage);
  frame.src = viewerUrl;
  return () => {
    removeEventListener('message', onMessage);
    disconnect();
  };
}
