.PHONY: model-server model-server-stop

model-server: ## Serve a real open model on loopback (needs micromamba; downloads once)
	@transports/model/serve.sh start

model-server-stop: ## Stop that server
	@transports/model/serve.sh stop
