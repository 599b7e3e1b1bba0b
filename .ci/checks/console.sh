npx tsc -p src/console/page
