# Mastra and OpenAI Agents need Node 22, and Temporal a server. The check finds both in the tools folder.
[ -x "$ONCEWARD_TOOLS/nodejs/bin/node" ] || micromamba create -y -q -p "$ONCEWARD_TOOLS/nodejs" -c conda-forge nodejs=22
[ -x "$ONCEWARD_TOOLS/temporalio/bin/temporal" ] || micromamba create -y -q -p "$ONCEWARD_TOOLS/temporalio" -c conda-forge temporalio-cli
