// Runs program.js of the working directory as an inline program: node inline_node.js up|preview
// Older CLIs come without a language host for Node.js, which such a program does not need.
const path = require("path");
const pulumi = require("@pulumi/pulumi");

// What a generated SDK has.
class Secrets extends pulumi.ComponentResource {
    constructor(name, inputs = {}, options = {}) {
        const outputs = { values: undefined, names: undefined, revisions: undefined, secrets: undefined };
        super("tazuna:index:Secrets", name, { ...inputs, ...outputs }, options, true);
    }
}

async function main(command, options) {
    const workDir = process.cwd();
    const program = () => require(path.join(workDir, "program.js"))(pulumi, Secrets);
    const { name } = await (await pulumi.automation.LocalWorkspace.create({ workDir })).projectSettings();
    const stack = await pulumi.automation.LocalWorkspace.selectStack(
        { stackName: process.env.STACK, projectName: name, program },
        { workDir },
    );
    const { stdout, stderr } = await stack[command]({ diff: true, ...JSON.parse(options) });
    console.log(stdout, stderr);
}

main(...process.argv.slice(2)).then(
    () => process.exit(0),
    (failure) => {
        console.error(failure.message);
        process.exit(1);
    },
);
