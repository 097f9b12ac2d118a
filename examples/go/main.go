package main

import (
	"example.com/pulumi-tazuna/sdk/go/tazuna"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		app, err := tazuna.NewSecrets(ctx, "app", &tazuna.SecretsArgs{
			Path: pulumi.StringRef("../quickstart/tazuna.yaml"),
		})
		if err != nil {
			return err
		}

		// In a pod template's annotations, this restarts the pods when the Secret changes.
		ctx.Export("revision", app.Revisions.MapIndex(pulumi.String("default/app-config")))

		// Other stacks read these two.
		ctx.Export("secrets", app.Secrets)
		ctx.Export("values", app.Values)
		return nil
	})
}
