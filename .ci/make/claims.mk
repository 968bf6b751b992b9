.PHONY: claims

# Pins evidence/published again, and renews its claim ledger and the README's table. Run it after `make evidence`.
claims:
	go run ./cmd/custody claims evidence/published/claims.toml --pin --out evidence/published/CLAIMS.md --embed README.md
