# Debian 12 has no pgvector. Its server runs as nobody, who cannot read root's tools folder.
[ -x /opt/onceward/pgvector/bin/postgres ] ||
  micromamba create -y -q -p /opt/onceward/pgvector -c conda-forge postgresql pgvector
apt_install git
[ -d examples/retrieval/node_modules ] || (cd examples/retrieval && npm ci --ignore-scripts --no-audit --no-fund)
