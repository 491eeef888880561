name: tides-serving
image: coast.azurecr.io/tides-server:2.1
inference_config:
  liveness_route: {port: 8080, path: /live}
  readiness_route: {port: 8080, path: /ready}
  scoring_route: {port: 8080, path: /score}
