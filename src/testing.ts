export { startControlPlane, type ControlPlane, type ControlPlaneOptions } from '@kubeactor/testing';
