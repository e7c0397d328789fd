export * from '@kubeactor/testing/control-plane/fault-proxy';
