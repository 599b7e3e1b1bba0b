command -v java >/dev/null || apt_install default-jre-headless
spec/install-tools.sh
