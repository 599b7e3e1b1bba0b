npx tsc -p scripts/matrix
