"""The engine port over chat completions: vLLM, llama.cpp, Ollama and hosted APIs."""

from marsql_core.engines.http.engine import HttpEngine

__all__ = ["HttpEngine"]
