import * as tazuna from "@pulumi/tazuna";

const app = new tazuna.Secrets("app", { path: "../quickstart/tazuna.yaml" });

// In a pod template's annotations, this restarts the pods when the Secret changes.
export const revision = app.revisions["default/app-config"];

// Other stacks read these two.
export const secrets = app.secrets;
export const values = app.values;
